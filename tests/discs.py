"""Analytic phantoms and small scans. The ray geometry here shares no code with the product."""

import numpy as np

from ldct_gui.core.geometry import Geometry
from ldct_gui.core.scan import Scan

WATER = 0.0192
BEAMS = ("parallel", "fan-flat", "fan-arc")
BODY = ((0, 0, 170, WATER), (60, 30, 25, 0.3 * WATER), (-70, -50, 12, WATER), (-30, 80, 30, -WATER))
"""Discs as x, y and radius in mm, and the attenuation that each adds."""


def scanner(beam="fan-flat", *, views=360, channels=256, size=128, span=360, offset=0.0, start=0):
    fan = {"source_to_axis_mm": 595, "source_to_detector_mm": 1085.6} if beam != "parallel" else {}
    return Geometry(
        beam=beam,
        angles_rad=tuple(np.radians(start + np.arange(views) * span / views)),
        channels=channels,
        detector_pitch_mm=(940 if fan else 480) / channels,
        detector_offset_channels=offset,
        image_size=size,
        pixel_mm=400 / size,
        **fan,
    )


def line_integrals(geometry, discs):
    """Chord lengths from the positions of the source and each detector element, (1, views, n)."""
    angle = np.array(geometry.angles_rad)[:, None]
    along = np.exp(1j * angle)
    inward = 1j * along
    centre = (geometry.channels - 1) / 2 + geometry.detector_offset_channels
    total = 0
    for part in (-1 / 3, 0, 1 / 3):
        u = (np.arange(geometry.channels) + part - centre) * geometry.detector_pitch_mm
        if geometry.beam == "parallel":
            source, direction = u * along, inward
        else:
            source, far = -geometry.source_to_axis_mm * inward, geometry.source_to_detector_mm
            flat = far * inward + u * along
            arc = np.cos(u / far) * inward + np.sin(u / far) * along
            direction = arc if geometry.beam == "fan-arc" else flat / abs(flat)
        for x, y, radius, attenuation in discs:
            distance = ((x + 1j * y - source) * np.conj(direction)).imag
            total = total + 2 * attenuation * np.sqrt(np.maximum(radius**2 - distance**2, 0))
    return (total / 3).astype(np.float32)[None]


def near(geometry, x, y, radius):
    """Mask of the pixels within `radius` mm of a point."""
    axis = (np.arange(geometry.image_size) - (geometry.image_size - 1) / 2) * geometry.pixel_mm
    return np.hypot(axis - x, -axis[:, None] - y) < radius


def image(geometry, discs):
    fine = geometry.model_copy(
        update={"image_size": geometry.image_size * 4, "pixel_mm": geometry.pixel_mm / 4}
    )
    values = sum(attenuation * near(fine, x, y, radius) for x, y, radius, attenuation in discs)
    blocks = values.reshape(1, geometry.image_size, 4, geometry.image_size, 4)
    return blocks.mean(axis=(2, 4)).astype(np.float32)


def hu(attenuation):
    return 1000 * (attenuation / WATER - 1)


def noisy_scan(slices=3, photons=5000, *, paired=False, seed=0, geometry=None, patient="one"):
    geometry = geometry or scanner(views=120, channels=96, size=64)
    clean = np.repeat(
        line_integrals(geometry, [(x, y, 0.7 * r, a) for x, y, r, a in BODY]), slices, 0
    )
    rng = np.random.default_rng(seed)
    counts = rng.poisson(photons * np.exp(-clean)) + rng.normal(0, 11**0.5, clean.shape)
    return Scan(
        projections=counts.astype(np.float32),
        values="counts",
        geometry=geometry,
        incident_photons=np.full((1, 1, 1), photons, np.float32),
        electronic_variance=11.0,
        water_per_mm=WATER,
        slice_mm=2.0,
        high_dose=clean if paired else None,
        patient=patient,
    )
