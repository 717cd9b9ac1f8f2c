"""A U-Net that, once trained, runs on 8-bit integers where the processor has them."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from ldct_gui.learning.integers import Coding, IntegerConv
from ldct_gui.learning.unet import Block, UNet

_CODED_SHARE = 0.8
"""Of each peak. Clipping the few values beyond it costs less than coarser steps for all."""

_LEAST_INPUT_PEAK = 3.0
"""Inputs are about 1, and one that training saw little of may still come."""


class FastUNet(UNet):
    """`peaks` holds the largest magnitude of every plane that a convolution reads.

    They are zero until training has `observed` them; without them it runs as any U-Net does.
    """

    peaks: Tensor

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__(inputs, widths)
        self.register_buffer("peaks", torch.zeros(sum(c.in_channels for c in self.convolutions())))
        self.integer: _IntegerUNet | None = None

    def convolutions(self) -> list[Any]:
        return [part for part in self.modules() if isinstance(part, nn.Conv2d | nn.ConvTranspose2d)]

    def peaks_by_reader(self) -> dict[Any, Tensor]:
        readers = self.convolutions()
        return dict(zip(readers, self.peaks.split([c.in_channels for c in readers]), strict=True))

    def folded(self, planes: Sequence[Tensor]) -> Tensor:
        if self.training or planes[0].device.type != "cpu" or not _has_integers():
            return super().folded(planes)
        if self.integer is None and self.peaks.any():
            self.integer = _IntegerUNet(self)
        return self.integer(planes) if self.integer else super().folded(planes)


@contextmanager
def observed(network: nn.Module) -> Iterator[bool]:
    """What runs inside raises the peaks of the network's `FastUNet`s. Yields whether it has any."""
    unets = [part for part in network.modules() if isinstance(part, FastUNet)]
    stored = {reader: peaks for unet in unets for reader, peaks in unet.peaks_by_reader().items()}

    def note(reader: nn.Module, inputs: tuple[Tensor]) -> None:
        stored[reader].clamp_(min=inputs[0].abs().amax((0, 2, 3)).float())

    with ExitStack() as hooks, torch.no_grad():
        for reader in stored:
            hooks.enter_context(reader.register_forward_pre_hook(note))
        yield bool(unets)


def _has_integers() -> bool:
    """Without VNNI, sums of products would saturate."""
    features = torch.cpu.get_capabilities()
    has_vnni = features.get("avx512_vnni") or features.get("avx_vnni")
    return bool(has_vnni) and not os.environ.get("LDCT_FLOAT32")


class _IntegerUNet:
    """All that is added up on one level shares a coding."""

    def __init__(self, unet: FastUNet) -> None:
        peaks = {reader: _CODED_SHARE * part for reader, part in unet.peaks_by_reader().items()}
        blocks = [[level[0] for level in side] for side in (unet.encoders, unet.decoders)]  # type: ignore[index]
        readers = [
            [block.first, last]
            for block, last in zip(blocks[0], [unet.head, *unet.ups], strict=True)
        ]
        for level, down, block in zip(readers, unet.downs, blocks[1], strict=False):
            level += down, block.first
        levels = [Coding.of(torch.stack([peaks[c] for c in level]).amax(0)) for level in readers]
        self.input = Coding.of((peaks[unet.stem] / _CODED_SHARE).clamp(min=_LEAST_INPUT_PEAK))

        def plain(conv: Any, source: Coding, target: Coding | None) -> IntegerConv:
            return IntegerConv(
                conv.weight, conv.bias, source, target, conv.stride[0], conv.padding[0]
            )

        def residual(block: Block, level: Coding) -> Callable[[Tensor], Tensor]:
            hidden = Coding.of(peaks[block.second], signed=False)
            first, second = plain(block.first, level, hidden), plain(block.second, hidden, level)
            return lambda planes: second(first(planes), onto=planes)

        def enlarging(up: Any, source: Coding, target: Coding) -> IntegerConv:
            weight = up.weight.permute(2, 3, 1, 0).reshape(-1, up.in_channels, 1, 1)
            return IntegerConv(
                weight, up.bias.repeat(4), source, Coding(target.steps.repeat(4), target.zero)
            )

        self.stem, self.head = (
            plain(unet.stem, self.input, levels[0]),
            plain(unet.head, levels[0], None),
        )
        self.encoders, self.decoders = (list(map(residual, side, levels)) for side in blocks)
        self.downs = list(map(plain, unet.downs, levels, levels[1:]))
        self.ups = list(map(enlarging, unet.ups, levels[1:], levels))

    def __call__(self, planes: Sequence[Tensor]) -> Tensor:
        skips = [self.encoders[0](self.stem(self.input.encode(planes)))]
        for down, encoder in zip(self.downs, self.encoders[1:], strict=True):
            skips.append(encoder(down(skips[-1])))
        features = skips.pop()
        for up, decoder in zip(self.ups[::-1], self.decoders[::-1], strict=True):
            features = decoder(_add_enlarged(up, features, skips.pop()))
        return self.head(features)


def _add_enlarged(up: IntegerConv, coarse: Tensor, fine: Tensor) -> Tensor:
    """A transposed 2 x 2 convolution is a 1 x 1 one onto the planes of each square of pixels."""
    count, _, rows, columns = coarse.shape
    squares = fine.permute(0, 2, 3, 1).view(count, rows, 2, columns, -1).transpose(2, 3)
    total = up(coarse, onto=squares.flatten(3).permute(0, 3, 1, 2))
    squares.copy_(total.permute(0, 2, 3, 1).unflatten(3, (2, -1)))
    return fine
