"""Projections with everything needed to interpret them."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from ldct_gui.core.checks import (
    check_choice,
    check_places,
    check_positive,
    check_shape,
    check_stack,
)
from ldct_gui.core.errors import LdctError
from ldct_gui.core.frame import PatientFrame, rising_normal
from ldct_gui.core.geometry import Geometry
from ldct_gui.core.notice import Notice
from ldct_gui.core.volume import Volume, hu_of, stepped
from ldct_gui.runtime.stacks import check_unchanged, extremes

FLOOR_PHOTONS = 1.0
"""Counts are raised to this before the logarithm. Likelihoods see the counts as measured."""

THICKEST_SLICE_MM = 7.5
"""Slices that lie farther apart are not neighbours."""

_ALL = slice(None)


@dataclass(frozen=True, kw_only=True, eq=False)
class Scan:
    """A stack of sinograms. A ray measures `I = Poisson(I0 exp(-p)) + Normal(0, sigma^2)`."""

    projections: np.ndarray = field(repr=False)
    """(slices, views, channels), possibly mapped from a file. Never written to.

    A cone beam has detector rows in place of slices, and its geometry places the slices.
    """

    values: Literal["counts", "line-integrals"]
    geometry: Geometry
    incident_photons: np.ndarray | None = field(default=None, repr=False)
    """I0, with three axes that broadcast to `projections`. None until it has been estimated."""

    electronic_variance: float | None = None
    """Sigma squared, in photons squared. None until it has been estimated."""

    water_per_mm: float | None = None
    """Without it, images are attenuation and are not labelled HU."""

    slice_mm: float | None = None
    """Distance between slices; None when unknown, or when they aren't neighbours."""

    origin: Literal["measured", "simulated"] = "measured"
    high_dose: np.ndarray | None = field(default=None, repr=False)
    """Line integrals of the paired high-dose scan, shaped like `projections`."""

    reference: np.ndarray | None = field(default=None, repr=False)
    """True images on the scan's grid, in its unit. For scores only, never for training."""

    frame: PatientFrame | None = field(default=None, repr=False)
    """Where the reconstructed images lie in the patient."""

    table_mm: np.ndarray | None = field(default=None, repr=False)
    """Each slice's place along the table, when that is known but the patient's sides are not."""

    name: str = field(default="", repr=False)
    """For the screen only: it may identify the patient."""

    patient: str | None = field(default=None, repr=False)
    """Any label that is equal for all data of one patient. It may identify them."""

    warnings: tuple[Notice, ...] = ()

    def __post_init__(self) -> None:
        check_stack("projections", self.projections, "views, channels")
        check_choice("values", self.values, "counts", "line-integrals")
        check_choice("origin", self.origin, "measured", "simulated")
        if not isinstance(self.geometry, Geometry):
            raise LdctError("geometry must be a Geometry.")
        if cone := self.geometry.cone:
            object.__setattr__(self, "slice_mm", cone.slice_mm)
            if (rows := len(self.projections)) != cone.detector_rows:
                raise LdctError(f"The projections have {rows} rows, not {cone.detector_rows}.")
        check_positive("electronic_variance", self.electronic_variance, or_zero=True)
        check_positive("water_per_mm", self.water_per_mm)
        check_positive("slice_mm", self.slice_mm)
        check_shape("incident_photons", self.incident_photons)
        check_shape("high_dose", self.high_dose)
        check_shape("reference", self.reference, (len(self), *[self.geometry.image_size] * 2))
        check_places(len(self), self.frame, self.table_mm)
        shape, expected = self.projections.shape, (self.geometry.views, self.geometry.channels)
        if shape[1:] != expected:
            raise LdctError(
                f"The projections are {shape}, but the geometry needs "
                f"(slices, {expected[0]} views, {expected[1]} channels)."
            )
        if self.high_dose is not None and self.high_dose.shape != shape:
            raise LdctError(
                f"The high-dose partner is {self.high_dose.shape} but the scan is {shape}. "
                "Partners must share a geometry."
            )
        if (incident := self.incident_photons) is not None:
            fits = incident.ndim == 3 and all(
                have in (1, need) for have, need in zip(incident.shape, shape, strict=True)
            )
            if not fits:
                raise LdctError(f"incident_photons {incident.shape} doesn't fit the scan {shape}.")
            low, high = extremes(incident)
            if not 0 < low <= high < 1e30:
                raise LdctError("incident_photons must be finite and above zero.")

    def __len__(self) -> int:
        return cone.image_slices if (cone := self.geometry.cone) else len(self.projections)

    def select(self, slices: slice) -> Scan:
        """Some slices, without a copy. A cone beam keeps the rows that see them."""
        geometry, rows = self.geometry.select(slices) if self.geometry.cone else (None, slices)
        return replace(
            self,
            **self._rays(rows),
            geometry=geometry or self.geometry,
            slice_mm=stepped(self.slice_mm, slices),
            reference=None if self.reference is None else self.reference[slices],
            frame=None if self.frame is None else self.frame.select(slices),
            table_mm=None if self.table_mm is None else self.table_mm[slices],
        )

    def coarsened(self, size: int) -> Scan:
        """With images of the same field and at most `size` pixels a side."""
        geometry = self.geometry
        if geometry.image_size <= size:
            return self
        grid = {"image_size": size, "pixel_mm": geometry.pixel_mm * geometry.image_size / size}
        return replace(self, geometry=geometry.model_copy(update=grid), reference=None)

    def as_sinograms(self) -> Scan:
        """A cone beam's rows as if each were a fan, to check or show. Others stay as they are."""
        if not self.geometry.cone:
            return self
        unplaced: dict[str, Any] = dict.fromkeys(("slice_mm", "reference", "frame", "table_mm"))
        return replace(self, geometry=self.geometry.central_fan, **unplaced)

    def sinogram(self, index: int) -> np.ndarray:
        """A slice's line integrals. Of a cone beam, those of the row that sees its centre."""
        if cone := self.geometry.cone:
            row = cone.source_row + cone.heights_mm[index] / self.geometry.axis_row_pitch_mm
            index = min(max(round(row), 0), cone.detector_rows - 1)
        return self.line_integrals_at(index)

    def _rays(self, rows: slice) -> dict[str, Any]:
        check_unchanged(self.projections, self.high_dose)
        incident = self.incident_photons
        return {
            "projections": self.projections[rows],
            "incident_photons": incident
            if incident is None or len(incident) == 1
            else incident[rows],
            "high_dose": None if self.high_dose is None else self.high_dose[rows],
        }

    def noise(self) -> tuple[np.ndarray, float]:
        """I0 as float32, and sigma squared."""
        if self.incident_photons is None:
            raise LdctError("The scan has no incident_photons. Give them, or open it with `load`.")
        return self.incident_photons.astype(np.float32, copy=False), self.electronic_variance or 0.0

    def counts(self) -> np.ndarray:
        """I as float32; it may be fractional, zero or negative. `select` first on long scans."""
        stored = self._stored()
        return stored if self.values == "counts" else self.noise()[0] * np.exp(-stored)

    def line_integrals(self) -> np.ndarray:
        """`ln(I0 / I)` as float32. `select` first on long scans."""
        stored = self._stored()
        if self.values == "line-integrals":
            return stored
        ratio = np.maximum(stored, np.float32(FLOOR_PHOTONS))
        return np.log(np.divide(self.noise()[0], ratio, out=ratio), out=ratio)

    def line_integrals_at(
        self,
        rows: int | slice,
        views: np.ndarray | slice = _ALL,
        channels: np.ndarray | slice = _ALL,
    ) -> np.ndarray:
        """A copy of those of some rays, without reading the rest."""
        check_unchanged(self.projections)
        part = self.projections[rows, views][..., channels]
        stored = part.astype(np.float32, copy=np.may_share_memory(part, self.projections))
        if self.values == "line-integrals":
            return stored
        photons = self.noise()[0]
        incident = (
            np.broadcast_to(photons, self.projections.shape)[rows, views][..., channels]
            if photons.size > 1
            else photons.item()
        )
        np.divide(incident, np.maximum(stored, np.float32(FLOOR_PHOTONS), out=stored), out=stored)
        return np.log(stored, out=stored)

    def _stored(self) -> np.ndarray:
        check_unchanged(self.projections)
        return np.asarray(self.projections, np.float32)

    @property
    def unit(self) -> Literal["HU", "1/mm"]:
        """The unit of this scan's images."""
        return "HU" if self.water_per_mm else "1/mm"

    def calibrate(self, attenuation_per_mm: np.ndarray) -> np.ndarray:
        """Attenuation in this scan's `unit`."""
        water = self.water_per_mm
        return hu_of(attenuation_per_mm, water) if water else attenuation_per_mm

    def volume(self, images: np.ndarray) -> Volume:
        """Images of this scan, already in its `unit`, with the scan's spacing and patient."""
        return Volume(
            values=images,
            unit=self.unit,
            pixel_mm=(self.geometry.pixel_mm, self.geometry.pixel_mm),
            slice_mm=self.slice_mm,
            frame=self.frame,
            table_mm=self.table_mm,
            name=self.name,
            patient=self.patient,
            warnings=self.warnings,
        )


Case = Scan | Volume
"""Anything that a user opens, enhances or trains on."""


def grid_of(case: Case) -> Volume:
    """The shape, spacing and frame of every image of the case. A scan's holds no values."""
    if not isinstance(case, Scan):
        return case
    size = case.geometry.image_size
    return case.volume(np.broadcast_to(np.float32(0), (len(case), size, size)))


def slice_heights_mm(case: Case) -> np.ndarray | None:
    """Each slice's place along the slices' normal; None when that is unknown."""
    if case.frame:
        return case.frame.positions_mm @ rising_normal(case.frame.orientation)
    if case.table_mm is not None:
        return case.table_mm
    return np.arange(len(case)) * case.slice_mm if case.slice_mm else None
