"""Finding a CatPhan 504 in a series, at any roll and either way round."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from ldct_gui.core.errors import LdctError
from ldct_gui.core.progress import Progress
from ldct_gui.core.volume import Volume
from ldct_gui.metrics.qa.layout import (
    INSERT_RADIUS_MM,
    INSERTS,
    RING_RADIUS_MM,
    Layout,
    insert_place_mm,
    standard_layout,
)
from ldct_gui.metrics.qa.resolution import rod_centre
from ldct_gui.metrics.roi import Roi

_BACKGROUND_HU = 95.0
_UNIFORM_OFFSET_MM, _UNIFORM_HALF_MM, _INSERTS_HALF_MM = -65.0, 8.0, 6.5
_NOT_FOUND = (
    "No CatPhan 504 was found: no slice shows its ring of seven inserts. Open a series that "
    "covers its CTP404 module, or use the generated phantom."
)


@dataclass(frozen=True)
class _Sighting:
    """How well one slice matches the ring of inserts."""

    gain: float = 0.0
    """The ring's contrast as a share of the nominal; 0 where there is no such ring."""

    centre: complex = 0
    roll: complex = 1
    mirrored: bool = False


def find_catphan(images: Volume, progress: Progress) -> Layout:
    """The slices and ROIs of the insert module and, if it was scanned, the uniform module."""
    if images.unit != "HU" or not images.pixel_mm or not np.isclose(*images.pixel_mm, rtol=1e-3):
        raise LdctError("Commissioning needs axial images in HU with square pixels of known size.")
    pixel_mm = images.pixel_mm[0]
    indices = progress.track(range(len(images)), "Finding the phantom")
    sightings = [_sight(images.values[index], pixel_mm) for index in indices]
    gains = np.array([sighting.gain for sighting in sightings])
    if gains.max() < 0.5:
        raise LdctError(_NOT_FOUND)
    runs, _ = ndimage.label(gains > 0.9 * gains.max())
    module = np.flatnonzero(runs == runs[gains.argmax()])
    middle = int(module[(len(module) - 1) // 2])
    z_mm = _positions_mm(images)
    z_mm = z_mm - z_mm[middle]
    inserts = _span(module[np.abs(z_mm[module]) <= _INSERTS_HALF_MM])
    mean, seen = images.values[inserts].mean(axis=0), sightings[middle]
    centre, roll = _fit_ring(mean, seen, pixel_mm)

    # Seen from its other end, the phantom is mirrored and its modules come in reverse order.
    is_flipped = images.frame and np.cross(*np.reshape(images.frame.orientation, (2, 3)))[2] < 0
    way = -1 if seen.mirrored != bool(is_flipped) else 1
    uniform = _uniform_slices(images, way * z_mm, centre, pixel_mm)
    if uniform is None and images.frame is None:
        uniform = _uniform_slices(images, -way * z_mm, centre, pixel_mm)
    layout = standard_layout(centre, pixel_mm, inserts, uniform, roll=roll, mirrored=seen.mirrored)
    _check_materials(mean, layout)
    return layout


def _positions_mm(images: Volume) -> np.ndarray:
    if images.frame:
        return images.frame.positions_mm[:, 2]
    return np.arange(len(images)) * (images.slice_mm or 1e6)


def _span(indices: np.ndarray) -> slice:
    return slice(int(indices.min()), int(indices.max()) + 1)


def _sight(image: np.ndarray, pixel_mm: float) -> _Sighting:
    step = max(round(2 / pixel_mm), 1)
    coarse, coarse_mm = ndimage.uniform_filter(image, step | 1)[::step, ::step], step * pixel_mm
    solid = ndimage.binary_fill_holes(coarse > -400)
    # The point deepest inside is the centre, even where the phantom touches its stand.
    depth = ndimage.distance_transform_edt(np.pad(solid, 1))[1:-1, 1:-1]
    if not 70 < depth.max() * coarse_mm < 115:
        return _Sighting()
    row, column = ndimage.center_of_mass(depth > depth.max() - 3)
    ring = complex(column, row) + RING_RADIUS_MM / coarse_mm * np.exp(1j * np.radians(range(360)))
    profile = ndimage.map_coordinates(coarse, [ring.imag, ring.real], order=1)
    profile -= profile.mean()
    pattern = _ring_pattern()
    spectrum = fft.rfft(pattern)
    matches = fft.irfft(fft.rfft(profile) * np.array([spectrum.conj(), spectrum]), 360)
    if matches.max() <= 0.85 * np.linalg.norm(profile) * np.linalg.norm(pattern):
        return _Sighting()
    mirrored, degrees = np.unravel_index(matches.argmax(), matches.shape)
    return _Sighting(
        gain=float(matches.max() / (pattern @ pattern)),
        centre=complex(column, row) * step + (0.5 + 0.5j),
        roll=complex(np.exp(1j * np.radians(degrees))),
        mirrored=bool(mirrored),
    )


def _ring_pattern() -> np.ndarray:
    """Contrast by degree round the ring. The place opposite the air holds air or a water vial."""
    pattern = np.zeros(360)
    half = round(np.degrees(INSERT_RADIUS_MM / RING_RADIUS_MM))
    for degrees, hu in (*INSERTS.values(), (90, -500)):
        pattern[np.arange(degrees - half, degrees + half + 1) % 360] = hu - _BACKGROUND_HU
    return ndimage.uniform_filter1d(pattern - pattern.mean(), 3, mode="wrap")


def _fit_ring(image: np.ndarray, seen: _Sighting, pixel_mm: float) -> tuple[complex, complex]:
    """The centre and roll that best put the high-contrast inserts where they are."""
    names = ("air", "pmp", "ldpe", "delrin", "teflon")
    nominal = np.array([insert_place_mm(name) for name in names]) / pixel_mm
    nominal = nominal.conj() if seen.mirrored else nominal
    guesses = seen.centre + seen.roll * nominal
    found = np.array(
        [
            complex(*rod_centre(image, (at.real, at.imag), INSERT_RADIUS_MM / pixel_mm))
            for at in guesses
        ]
    )
    turn = np.vdot(nominal - nominal.mean(), found - found.mean())
    roll = turn / abs(turn)
    return complex(found.mean() - roll * nominal.mean()), complex(roll)


def _uniform_slices(
    images: Volume, z_mm: np.ndarray, centre: complex, pixel_mm: float
) -> slice | None:
    disc = Roi.circle((centre.real, centre.imag), 60 / pixel_mm)
    near = np.flatnonzero(np.abs(z_mm - _UNIFORM_OFFSET_MM) <= _UNIFORM_HALF_MM)
    if not near.size:
        return None
    smooth = disc.pixels(ndimage.gaussian_filter(images.values[near], 3 / pixel_mm, axes=(1, 2)))
    is_uniform = smooth.std(axis=1).max() < 30 and smooth.mean(axis=1).min() > -400
    return _span(near) if is_uniform else None


def _check_materials(image: np.ndarray, layout: Layout) -> None:
    """Other CatPhan models hold other materials in the same places."""
    measured = [roi.pixels(image).mean() for roi in layout.inserts.values()]
    nominal = [hu for _, hu in INSERTS.values()]
    if not np.array_equal(np.argsort(measured), np.argsort(nominal)):
        raise LdctError(
            "The phantom's inserts are not in the order of a CatPhan 504, the only real phantom "
            "that can be measured. Check the model, or use the generated phantom."
        )
