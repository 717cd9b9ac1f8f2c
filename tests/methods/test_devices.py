"""What a GPU needs of training and enhancing. Most of it can be shown on the CPU."""

import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ldct_gui.api import METHODS, method_named
from ldct_gui.api.training import train
from ldct_gui.core.errors import LdctError
from ldct_gui.core.training import TrainingSettings
from ldct_gui.methods import enhancing
from ldct_gui.methods.enhancing import enhance
from ldct_gui.networks.sinogram_net import SinogramNet
from ldct_gui.runtime import agreement, devices, nvidia
from ldct_gui.runtime.batches import side_by_side
from ldct_gui.runtime.threads import CORES
from ldct_gui.training import ray_patches
from ldct_gui.training.optimisers import WeightEma
from ldct_gui.training.trainer import Trainer
from tests.discs import noisy_scan, scanner

PAIRED = noisy_scan(paired=True, patient="one")
PLAIN = noisy_scan(seed=1, patient="two")
TRAINABLE = [method.name for method in METHODS if method.training]
REHEARSING = ("unrolled", "variational")
"""They scan patches with a new geometry in each step, whose tables come from the host."""

CPU = torch.device("cpu")
NO_MEMORY = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")


@pytest.fixture
def fit(tmp_path):
    def fit(method, **settings):
        cases = [PAIRED] if method_named(method).training.pairs == "all" else [PAIRED, PLAIN]
        settings = TrainingSettings(**{"steps": 10, "batch_size": 2, "device": "cpu"} | settings)
        out = tmp_path / f"{len(list(tmp_path.iterdir()))}.safetensors"
        return train(cases, method, settings, out=out)

    return fit


@pytest.fixture(params=["cuda", "mps"])
def gpu(request):
    if not torch.get_device_module(request.param).is_available():
        pytest.skip(f"no {request.param} device")
    return request.param


class Operations(TorchDispatchMode):
    """Notes each operation that torch runs, with its arguments and results."""

    def __init__(self, note):
        super().__init__()
        self.note = note

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        tensors = [leaf for leaf in tree_leaves([args, result]) if isinstance(leaf, torch.Tensor)]
        self.note(operation.overloadpacket.__name__, tensors)
        return result


def around_second_steps(monkeypatch, context):
    """A stage's first step prepares a slab and the optimisers; the second is an ordinary one."""
    step, watched = Trainer._step, []

    def watching(training, stage, through):
        if training.stage_step != 1:
            return step(training, stage, through)
        watched.append(stage.name)
        with context(stage):
            return step(training, stage, through)

    monkeypatch.setattr(Trainer, "_step", watching)
    return watched


@pytest.mark.parametrize("method", TRAINABLE)
def test_no_step_waits_for_the_device_and_nothing_is_float64(fit, monkeypatch, method):
    waits, doubles = [], []

    def note_waits(stage):
        averages = [each for each in stage.optimisers if isinstance(each, WeightEma)]
        on_host = {id(state["step"]) for each in averages for state in each.state.values()}

        def note(name, tensors):
            reads = name in ("_local_scalar_dense", "nonzero", "masked_select", "equal", "_unique2")
            masks = name.startswith("index") and any(t.dtype == torch.bool for t in tensors)
            copies_from_host = name == "lift_fresh" and tensors[0].ndim and method not in REHEARSING
            if (reads and id(tensors[0]) not in on_host) or masks or copies_from_host:
                waits.append(name)

        return Operations(note)

    def note_doubles(name, tensors):
        is_double = tensors and tensors[-1].dtype in (torch.float64, torch.complex128)
        if is_double and name != "lift_fresh":
            doubles.append(name)

    watched = around_second_steps(monkeypatch, note_waits)
    monkeypatch.setattr(ray_patches, "free_bytes", lambda device: 2**30)
    with Operations(note_doubles):
        model = fit(method, steps=10 if method == "dual-domain" else 4)
        enhance(
            PLAIN.select(slice(1)),
            model=model,
            settings=method_named(method).settings(device="cpu"),
        )
    assert watched
    assert (waits, doubles) == ([], [])


@pytest.mark.parametrize("method", ["dual-domain", "image-cnn", "unsup-cnn"])
def test_a_training_frees_its_tensors_without_a_garbage_collection(fit, method):
    """In the window, a job can't ask for one before it returns the GPU's memory."""
    made = []
    gc.disable()
    try:
        with Operations(lambda name, tensors: made.extend(map(weakref.ref, tensors[-1:]))):
            fit(method, steps=2)
        left = {id(tensor()) for tensor in made}
        gc.collect()
    finally:
        gc.enable()
    assert {id(tensor()) for tensor in made} == left


def test_rays_kept_on_the_device_give_the_same_patches(monkeypatch):
    other = noisy_scan(2, 900, geometry=scanner(views=70, channels=81, size=32))
    bowtie = np.linspace(500, 900, 81, dtype=np.float32)[None, None]
    other = replace(
        other, projections=other.line_integrals(), values="line-integrals", incident_photons=bowtie
    )
    drawn = []
    for free in (0, 2**30):
        monkeypatch.setattr(ray_patches, "free_bytes", lambda device, free=free: free)
        patches = ray_patches.RayPatches([PAIRED, replace(other, electronic_variance=3)], CPU)
        assert (patches.kept is not None) == bool(free)
        measured, high_dose = patches.draw(24, np.random.default_rng(0))
        drawn.append([*measured, high_dose])
    torch.testing.assert_close(*drawn, equal_nan=True)


def limit_patches(monkeypatch, most):
    forward, sizes = SinogramNet.forward, []

    def limited(network, counts, *others):
        if len(counts) > most:
            raise NO_MEMORY
        sizes.append(len(counts))
        return forward(network, counts, *others)

    monkeypatch.setattr(SinogramNet, "forward", limited)
    return sizes


def test_training_out_of_memory_takes_the_same_batch_in_pieces(fit, monkeypatch):
    whole, smaller = fit("unsup-cnn", batch_size=8), fit("unsup-cnn", batch_size=2)
    sizes = limit_patches(monkeypatch, 3)
    split = fit("unsup-cnn", batch_size=8)
    assert sizes == [2] * 4 * 10
    off, unlike = (
        sum(np.abs(model.weights[name] - weight).sum() for name, weight in whole.weights.items())
        for model in (split, smaller)
    )
    assert off < 0.05 * unlike


def test_training_without_memory_for_one_patch_says_so(fit, monkeypatch):
    limit_patches(monkeypatch, 0)
    with pytest.raises(LdctError, match="even one patch"):
        fit("unsup-cnn")


def test_enhancing_out_of_memory_takes_fewer_slices(monkeypatch):
    scan, fbp = noisy_scan(7), method_named("fbp")
    expected = enhance(scan, "fbp", slices=slice(1, 7)).values

    def limit_slices(most):
        def reconstruct(*arguments):
            def images(slices):
                if slices.stop - slices.start > most:
                    raise NO_MEMORY
                return fbp.reconstruct(*arguments)(slices)

            return images

        monkeypatch.setattr(
            enhancing, "method_named", lambda _: replace(fbp, reconstruct=reconstruct)
        )

    limit_slices(2)
    np.testing.assert_allclose(enhance(scan, "fbp", slices=slice(1, 7)).values, expected, atol=0.01)
    limit_slices(0)
    with pytest.raises(LdctError, match="even one slice"):
        enhance(scan, "fbp")


def test_the_provenance_names_the_device_that_auto_chose():
    chosen = enhance(PLAIN.select(slice(1)), "unsup-cnn").provenance.settings["device"]
    assert chosen == ("cuda" if torch.cuda.is_available() else "cpu")


@pytest.mark.parametrize(("free", "expected"), [(0, 1), (350, 2), (800, 8), (10**9, 32)])
def test_batches_follow_the_free_memory(monkeypatch, free, expected):
    monkeypatch.setattr(devices, "free_bytes", lambda device: free)
    assert devices.fitting(CPU, 100, 32) == expected


@pytest.mark.parametrize("method", TRAINABLE)
def test_a_model_from_the_gpu_gives_the_same_images_on_the_cpu(fit, gpu, method):
    model, settings = fit(method, device=gpu), method_named(method).settings
    there, here = (
        enhance(PLAIN, model=model, settings=settings(device=name)).values for name in (gpu, "cpu")
    )
    assert np.abs(there - here).mean() < 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no cuda device")
@pytest.mark.parametrize("method", [name for name in TRAINABLE if name not in REHEARSING])
def test_cuda_sees_no_synchronisation_in_a_step(fit, monkeypatch, method):
    @contextmanager
    def forbidding(stage):
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode("default")

    watched = around_second_steps(monkeypatch, forbidding)
    fit(method, device="cuda")
    assert watched


def test_slices_side_by_side_share_the_cores_and_leave_other_threads_theirs():
    usual = torch.get_num_threads()
    shares = side_by_side(lambda item: (item, torch.get_num_threads()), range(CORES))
    assert shares == [(item, 1 if CORES > 1 else usual) for item in range(CORES)]
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == usual == torch.get_num_threads()


def pretend_a_gpu(monkeypatch, reconstruct):
    """`auto` takes it. Only the test's own method ever runs there."""
    method = replace(method_named("unsup-cnn"), reconstruct=reconstruct)
    monkeypatch.setattr(enhancing, "method_named", lambda _: method)
    monkeypatch.setattr(devices, "pick_device", lambda name="auto": torch.device("cuda"))
    monkeypatch.setattr(devices, "free_bytes", lambda device: 0)


@pytest.mark.parametrize("while_loading", [False, True])
def test_auto_finishes_on_the_cpu_what_the_gpu_has_no_room_for(monkeypatch, while_loading):
    def reconstruct(scan, settings, *_):
        def images(slices):
            if settings.device == "cuda":
                raise NO_MEMORY
            return np.full((slices.stop - slices.start, 64, 64), 7.0)

        if while_loading:
            images(slice(0, 1))
        return images

    pretend_a_gpu(monkeypatch, reconstruct)
    scan = noisy_scan(geometry=scanner(size=64))
    result = enhance(scan, "unsup-cnn")
    assert (result.values == 7).all() and result.provenance.settings["device"] == "cpu"
    assert "finished-on-cpu" in [warning.code for warning in result.warnings]
    with pytest.raises((LdctError, torch.OutOfMemoryError), match="memory"):
        enhance(scan, "unsup-cnn[device=cuda]")


def test_jobs_take_turns_on_a_gpu_slice_by_slice(monkeypatch):
    busy, order, both = [], [], threading.Barrier(2)

    def reconstruct(*_):
        def images(slices):
            busy.append(me := threading.get_ident())
            time.sleep(0.05)
            order.append((me, len(busy)))
            busy.remove(me)
            return np.zeros((1, 64, 64))

        return images

    def job(_):
        both.wait()
        enhance(scan, "unsup-cnn")

    pretend_a_gpu(monkeypatch, reconstruct)
    scan = noisy_scan(10, geometry=scanner(size=64))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(job, range(2)))
    assert {count for _, count in order} == {1}
    assert sum(one != other for one, other in pairwise(order)) > 2


def test_a_gpu_that_computes_otherwise_is_not_used(monkeypatch, caplog):
    def operations(device):
        results = sound(CPU)
        results[1] *= 1.01 if device.type == "cuda" else 1
        return results

    sound = agreement.operations
    assert agreement.disagreement.__wrapped__("cpu") == ""
    monkeypatch.setattr(agreement, "operations", operations)
    for module in devices, nvidia:
        monkeypatch.setattr(module, "cuda_works", lambda: True)
        monkeypatch.setattr(module, "disagreement", agreement.disagreement.__wrapped__)
    monkeypatch.setattr(devices, "_is_trusted", devices._is_trusted.__wrapped__)
    assert devices.pick_device("auto") == CPU and "differs from the processor" in caplog.text
    with pytest.raises(LdctError, match="its transpose differs"):
        devices.pick_device("cuda")


@pytest.mark.parametrize("free", [3 * 2**30, 2**29])
@pytest.mark.parametrize("name", ["forward", "adjoint", "backproject"])
def test_the_projector_fits_in_what_is_free(name, free):
    from benchmarks.gpu_memory import counted

    peak, moved = counted(name, free)
    assert peak < free / 4 and moved < 15e9
