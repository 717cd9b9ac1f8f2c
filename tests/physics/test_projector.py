from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from ldct_gui.physics import gpu, tensors
from ldct_gui.physics.fbp import fbp
from ldct_gui.physics.projector import Projector
from tests.discs import BEAMS, BODY, hu, image, line_integrals, near, scanner

PATHS = [
    {"views": 48},
    {"views": 48, "span": -360, "offset": 1.3},
    {"views": 50, "span": 200, "size": 127},
]


def relative_error(values, expected):
    return np.linalg.norm(values - expected) / np.linalg.norm(expected)


def random_pair(geometry, slices):
    rng, size = np.random.default_rng(0), geometry.image_size
    shapes = (slices, size, size), (slices, geometry.views, geometry.channels)
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


@pytest.mark.parametrize("beam", BEAMS)
@pytest.mark.parametrize("path", PATHS)
def test_projections_match_the_chords_of_discs(beam, path):
    geometry = scanner(beam, **path)
    projected = Projector(geometry).forward(image(geometry, BODY))
    assert relative_error(projected, line_integrals(geometry, BODY)) < 0.01


@pytest.mark.parametrize("beam", BEAMS)
@pytest.mark.parametrize("path", PATHS)
def test_the_adjoint_is_the_transpose(beam, path):
    projector = Projector(scanner(beam, **path))
    x, y = random_pair(projector.geometry, 18)
    left = (projector.forward(x) * y).sum(axis=(1, 2), dtype=np.float64)
    right = (projector.adjoint(y) * x).sum(axis=(1, 2), dtype=np.float64)
    np.testing.assert_allclose(left, right, atol=1e-5 * np.abs(left).mean())


@pytest.mark.parametrize("beam", BEAMS)
def test_torch_gives_the_same_operators(beam, device):
    geometry = scanner(beam, views=24, offset=0.7, size=41, channels=70)
    x, y = random_pair(geometry, 2)
    forward = gpu.forward(torch.tensor(x, device=device), geometry).cpu().numpy()
    adjoint = gpu.adjoint(torch.tensor(y, device=device), geometry).cpu().numpy()
    assert relative_error(forward, Projector(geometry).forward(x)) < 1e-4
    assert relative_error(adjoint, Projector(geometry).adjoint(y)) < 1e-4


def test_each_operator_is_the_gradient_of_the_other(device):
    geometry = scanner(views=24, size=32, channels=48)
    x, y = (torch.tensor(a, device=device, requires_grad=True) for a in random_pair(geometry, 1))
    forward, adjoint = tensors.forward(x, geometry), tensors.adjoint(y, geometry)
    torch.testing.assert_close(torch.autograd.grad(forward, x, y)[0], adjoint, atol=1e-3, rtol=0)
    torch.testing.assert_close(torch.autograd.grad(adjoint, y, x)[0], forward, atol=1e-3, rtol=0)


def test_kernels_may_be_called_from_several_threads():
    geometry = scanner()
    rays = line_integrals(geometry, BODY)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda scale: fbp(rays * scale, geometry) / scale, [1, 2, 4, 8]))
    for result in results[1:]:
        np.testing.assert_array_equal(result, results[0])


@pytest.mark.parametrize("beam", ["parallel", "fan-flat"])
@pytest.mark.parametrize("offset", [0.0, 4.5])
def test_projections_match_astra(beam, offset):
    astra = pytest.importorskip("astra")
    from ldct_gui.physics.astra_methods import astra_geometry

    geometry = scanner(beam, views=60, offset=offset)
    phantom = image(geometry, BODY)
    kind = "line" if beam == "parallel" else "line_fanflat"
    projector = astra.create_projector(kind, *astra_geometry(geometry))
    handle, expected = astra.create_sino(phantom[0], projector)
    astra.data2d.delete(handle)
    astra.projector.delete(projector)
    assert relative_error(Projector(geometry).forward(phantom)[0], expected) < 0.01


def test_parallel_fbp_matches_astra():
    astra = pytest.importorskip("astra")
    from ldct_gui.physics.astra_methods import astra_geometry

    geometry = scanner("parallel", span=180, size=256)
    rays = line_integrals(geometry, BODY)
    projector = astra.create_projector("strip", *astra_geometry(geometry))
    handle, expected = astra.create_reconstruction("FBP", projector, rays[0])
    astra.data2d.delete(handle)
    astra.projector.delete(projector)
    difference = (hu(fbp(rays, geometry)[0]) - hu(expected))[near(geometry, 0, 0, 160)]
    assert abs(difference.mean()) < 2
    assert difference.std() < 10
