"""What holds for every scanner, checked against rays that share no code with the product."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ldct_gui.core.description import Description
from ldct_gui.core.errors import LdctError
from ldct_gui.core.geometry import Geometry
from ldct_gui.physics.fbp import fbp
from ldct_gui.physics.projector import Projector
from tests import discs
from tests.examples import between, examples


@st.composite
def scanners(draw, spans=(360, -360)):
    """From a micro-CT to a body scanner, turning either way from any angle."""
    beam, radius = draw(st.sampled_from(discs.BEAMS)), 10 ** draw(between(0, 2.5))
    channels, views, size = (draw(st.integers(low, low + 30)) for low in (110, 170, 55))
    near = radius * draw(between(2, 8))
    far, half_fan = near * draw(between(1, 3)), np.arcsin(radius / near)
    width = {"parallel": radius, "fan-flat": far * np.tan(half_fan), "fan-arc": far * half_fan}
    degrees = draw(between(-360, 360)) + np.arange(views) * draw(st.sampled_from(spans)) / views
    return Geometry(
        beam=beam,
        angles_rad=tuple(np.radians(degrees)),
        channels=channels,
        detector_pitch_mm=2 * width[beam] / channels,
        detector_offset_channels=draw(between(-4, 4)),
        image_size=size,
        pixel_mm=1.9 * radius / size,
        **({} if beam == "parallel" else {"source_to_axis_mm": near, "source_to_detector_mm": far}),
    )


def water_with_a_rod(geometry, turn):
    radius = geometry.image_size * geometry.pixel_mm / 2
    x, y = 0.45 * radius * np.cos(turn), 0.45 * radius * np.sin(turn)
    return (0, 0, 0.8 * radius, discs.WATER), (x, y, 0.15 * radius, discs.WATER)


@examples(25)
@given(scanners(spans=(360, -360, 270, -300, 720)), between(0, 6.3))
def test_water_is_zero_and_a_rod_lands_where_it_is(geometry, turn):
    body = _, (x, y, radius, _) = water_with_a_rod(geometry, turn)
    image = discs.hu(fbp(discs.line_integrals(geometry, body), geometry)[0])
    assert abs(image[discs.near(geometry, -x, -y, radius)].mean()) < 8
    around = image * discs.near(geometry, x, y, 1.6 * radius)
    axis = (np.arange(geometry.image_size) - (geometry.image_size - 1) / 2) * geometry.pixel_mm
    centre = np.array([around.sum(axis=0) @ axis, around.sum(axis=1) @ -axis]) / around.sum()
    assert centre == pytest.approx([x, y], abs=0.15 * geometry.pixel_mm)


@examples(25)
@given(scanners(spans=(360, -360, 200, -47)), between(0, 6.3))
def test_projections_are_chords_and_the_adjoint_is_their_transpose(geometry, turn):
    body = water_with_a_rod(geometry, turn)
    image, chords = discs.image(geometry, body), discs.line_integrals(geometry, body)
    projected = (projector := Projector(geometry)).forward(image)
    assert np.abs(projected - chords).mean() < 0.012 * chords.max()
    noise = np.random.default_rng(0).random(chords.shape, np.float32)
    back = projector.adjoint(noise)
    assert np.sum(projected * noise) == pytest.approx(np.sum(image * back), rel=1e-4)


@examples(25)
@given(scanners())
def test_a_geometry_survives_its_description(geometry):
    stated = geometry.model_dump(exclude={"angles_rad", "channels"})
    description = Description(**stated, angles_deg=np.degrees(geometry.angles_rad).tolist())
    again = description.geometry(description.angles_rad(geometry.views), geometry.channels)
    assert again.angles_rad == pytest.approx(geometry.angles_rad)
    assert again.model_dump(exclude={"angles_rad", "channels"}) == stated


LENGTHS = st.floats(0, exclude_min=True, allow_infinity=False) | between(0.01, 2000)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@examples(150)
@given(st.sampled_from(discs.BEAMS), st.tuples(*[LENGTHS] * 3), st.none() | LENGTHS, st.floats())
def test_any_lengths_give_a_usable_grid_or_a_refusal(beam, lengths, pixel_mm, offset):
    keys = "detector_pitch_mm", "source_to_axis_mm", "source_to_detector_mm"
    try:
        description = Description(
            beam=beam,
            pixel_mm=pixel_mm,
            detector_offset_channels=offset % 20 - 10,
            **dict(zip(keys, lengths, strict=True)),
        )
        geometry = description.geometry(np.arange(12.0), 16)
    except LdctError:
        return
    assert Geometry.model_validate(geometry.model_dump()) == geometry
    assert (np.diff(geometry.ray_offsets_mm) > 0).all()
