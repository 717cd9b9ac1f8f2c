"""Convolutions on 8-bit integers, which processors with VNNI run twice as fast as in bfloat16.

Planes are uint8 in channels-last layout. Each has its own step, which is folded into the weights.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

_ONEDNN = torch.ops.onednn
_MIDDLE = 128


class Coding(NamedTuple):
    """A plane's value is `steps * (integer - zero)`."""

    steps: Tensor
    zero: int

    @classmethod
    def of(cls, peaks: Tensor, *, signed: bool = True) -> "Coding":
        """For planes with these largest magnitudes."""
        return cls(peaks.clamp(min=1e-6) / (127 if signed else 255), _MIDDLE * signed)

    def encode(self, planes: Sequence[Tensor]) -> Tensor:
        """One tensor of all the (batch, planes, rows, columns)."""
        each = [plane for part in planes for plane in part.unbind(1)]
        coded = torch.empty(len(each), *each[0].shape, dtype=torch.uint8)
        middle = torch.tensor(self.zero + 0.5)
        for target, plane, step in zip(coded, each, self.steps.tolist(), strict=True):
            target.copy_(torch.add(middle, plane, alpha=1 / step).clamp_(0, 255).int())
        return coded.transpose(0, 1).contiguous(memory_format=torch.channels_last)


class IntegerConv:
    """A convolution from one coding to another, or to float32. An unsigned result is a ReLU's."""

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None,
        source: Coding,
        target: Coding | None,
        stride: int = 1,
        padding: int = 0,
    ) -> None:
        self.source, self.target = source, target
        out_steps = target.steps if target else torch.ones(len(weight))
        weight = weight * source.steps[:, None, None] / out_steps[:, None, None, None]
        steps = weight.abs().amax((1, 2, 3)).clamp(min=1e-12) / 126
        # Rounding running sums keeps each kernel's total, and so its answer to smooth planes.
        sums = (weight / steps[:, None, None, None]).flatten(2).cumsum(2).round()
        whole = pad(sums, (1, 0)).diff().reshape(weight.shape).to(torch.int8)
        self.bias = None if bias is None else bias / out_steps
        self.layout = [stride] * 2, [padding] * 2, [1, 1], 1
        packed = _ONEDNN.qconv_prepack(whole, steps, 1.0, source.zero, *self.layout, None)
        self.weights = packed, steps, torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, planes: Tensor, onto: Tensor | None = None) -> Tensor:
        """The result, or `onto` with the result added in place."""
        inputs = planes, 1.0, self.source.zero, *self.weights
        zero = self.target.zero if self.target else 0
        rest = self.bias, *self.layout, 1.0, zero, None if self.target else torch.float32
        if onto is not None:
            summed: tuple[object, ...] = 1.0, zero, "sum", None, None, [], None
            return _ONEDNN.qconv2d_pointwise.binary(*inputs, onto, *rest, *summed)
        return _ONEDNN.qconv_pointwise(*inputs, *rest, "none", [], "")
