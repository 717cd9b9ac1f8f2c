"""Muon for convolutions."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ldct_gui.learning.unet import UNet


class ConvolutionMuon(torch.optim.Muon):
    """torch's Muon, which takes only matrices, on matrix views of channels-last kernels."""

    def __init__(self, kernels: Sequence[Tensor], learning_rate: float) -> None:
        self.kernels = kernels
        matrices = [k.detach().permute(0, 2, 3, 1).view(len(k), -1) for k in kernels]
        super().__init__(matrices, learning_rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw")

    def step(self, closure: Any = None) -> Any:
        for kernel, matrix in zip(self.kernels, self.param_groups[0]["params"], strict=True):
            if kernel.grad is not None:
                matrix.grad = kernel.grad.permute(0, 2, 3, 1).reshape(matrix.shape)
        return super().step(closure)


def adam(parameters: Sequence[nn.Parameter], learning_rate: float) -> torch.optim.Optimizer:
    return torch.optim.Adam(parameters, learning_rate, (0.9, 0.99), fused=True)


def muon_and_adam(network: UNet, learning_rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the hidden kernels, and Adam for the biases and the last layer."""
    hidden = [p for p in network.parameters() if p.ndim == 4 and p is not network.head.weight]
    others = [p for p in network.parameters() if p.ndim != 4 or p is network.head.weight]
    return [ConvolutionMuon(hidden, learning_rate), adam(others, learning_rate)]
