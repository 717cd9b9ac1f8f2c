"""The paper's likelihood of a measured count: Poisson quanta G plus Gaussian electronic noise."""

import torch
from torch import Tensor
from torch.nn.functional import softplus


def most_likely_quanta(counts: Tensor, expected: Tensor, electronic_variance: Tensor) -> Tensor:
    """Algorithm 1: each integer G >= 0 that minimises `(I - G)^2 / 2s - G ln(lam) + ln G!`.

    `counts` is I, `expected` is lam = I0 exp(-f), and s is the electronic variance. The cost is
    convex, so the answer is the first G from which it stops falling. That step's root is a value
    of Wright's omega function; Newton's method finds it, and its neighbours are then checked.
    """
    variance = electronic_variance.clamp(min=1e-6)

    def falls_after(quanta: Tensor) -> Tensor:
        return (quanta - counts + 0.5) / variance + torch.log((quanta + 1) / expected) < 0

    level = ((counts + 0.5) / variance + torch.log(expected / variance)).clamp(min=-30)
    omega = softplus(level)
    for _ in range(2):
        omega = omega * ((1 + level - omega.log()) / (1 + omega))
    quanta = (omega * variance - 1).round().clamp(min=0)
    quanta = quanta + falls_after(quanta)
    return quanta - ((quanta > 0) & ~falls_after(quanta - 1)).to(quanta.dtype)


def photon_deviance(line_integrals: Tensor, quanta: Tensor, incident: Tensor) -> Tensor:
    """The Poisson term of Eq. 12, `G f + I0 exp(-f)`, for each ray.

    A constant is subtracted so that it is zero where `I0 exp(-f) = G`: the gradient is the same,
    and float32 doesn't lose it to cancellation.
    """
    expected = incident * torch.exp(-line_integrals)
    return expected - quanta + quanta * torch.log(quanta.clamp(min=1) / expected)
