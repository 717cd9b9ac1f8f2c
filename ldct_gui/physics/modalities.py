"""The review's other measurements, as operators for the same solvers as CT's."""

import torch
from torch import Tensor
from torch.nn.functional import pixel_shuffle, pixel_unshuffle

from ldct_gui.core.errors import LdctError
from ldct_gui.core.geometry import Geometry
from ldct_gui.physics.operators import Tomography


class BlockSensing:
    """Compressed sensing (Eq. 1): one Gaussian matrix with orthonormal rows for every block.

    Data are (slices, block rows, block columns, measurements).
    """

    gram = torch.ones(1)

    def __init__(self, share: float, block: int = 32, seed: int = 0) -> None:
        if not 1 <= (count := round(share * block**2)) <= block**2:
            raise LdctError(f"The share of measurements must be from {block**-2:.2g} to 1.")
        gaussian = torch.randn(block**2, count, generator=torch.Generator().manual_seed(seed))
        self.block, self.matrix = block, torch.linalg.qr(gaussian).Q
        self.completeness = share

    def forward(self, images: Tensor) -> Tensor:
        if any(side % self.block for side in images.shape[1:]):
            raise LdctError(f"The images' sides must be multiples of the block, {self.block}.")
        return pixel_unshuffle(images[:, None], self.block).movedim(1, -1) @ self.matrix.to(images)

    def adjoint(self, data: Tensor) -> Tensor:
        return pixel_shuffle((data @ self.matrix.to(data).T).movedim(-1, 1), self.block)[:, 0]

    direct = adjoint


class CartesianMri:
    """`y_i = M F S_i x` (Eq. 45). Data are complex, (slices, coils, rows, columns).

    `mask` marks the measured part of k-space, whose centre is at (rows // 2, columns // 2).
    `sensitivities` are (coils, rows, columns); without them there is one uniform coil.
    """

    def __init__(self, mask: Tensor, sensitivities: Tensor | None = None) -> None:
        self.mask, self.completeness = mask, mask.float().mean().item()
        self.coils = mask.new_ones(1, 1, 1).float() if sensitivities is None else sensitivities
        self.coverage = self.coils.abs().square().sum(0)
        self.gram = self.coverage.max()[None]

    def forward(self, images: Tensor) -> Tensor:
        seen = torch.fft.ifftshift(images[:, None] * self.coils, _PLANE)
        return torch.fft.fftshift(torch.fft.fft2(seen, norm="ortho"), _PLANE) * self.mask

    def adjoint(self, data: Tensor) -> Tensor:
        seen = torch.fft.ifft2(torch.fft.ifftshift(data * self.mask, _PLANE), norm="ortho")
        return (torch.fft.fftshift(seen, _PLANE) * self.coils.conj()).sum(1)

    def direct(self, data: Tensor) -> Tensor:
        """The zero-filled image."""
        return self.adjoint(data) / self.coverage.clamp(min=1e-3 * self.gram.item())


_PLANE = (-2, -1)


class Emission(Tomography):
    """PET: the mean counts along each line, without the background.

    A line counts `counts_per_mm` for each mm of unit activity, times the share of photon pairs
    that get through the map `attenuation_per_mm`, (slices, size, size).
    """

    def __init__(
        self, geometry: Geometry, counts_per_mm: float, attenuation_per_mm: Tensor | None = None
    ) -> None:
        super().__init__(geometry, counts_per_mm)
        self.survival = torch.ones(())
        if attenuation_per_mm is not None:
            self.survival = torch.exp(-Tomography(geometry).forward(attenuation_per_mm))
            self.gram *= self.survival.median().item() ** 2

    def forward(self, images: Tensor) -> Tensor:
        return super().forward(images) * self.survival

    def adjoint(self, data: Tensor) -> Tensor:
        return super().adjoint(data * self.survival)

    def direct(self, data: Tensor) -> Tensor:
        """The Hann FBP, corrected for attenuation."""
        return super().direct(data / self.survival)
