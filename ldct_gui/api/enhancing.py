"""Applying a method to a case."""

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter

import numpy as np

from ldct_gui.api.catalog import check_input, default_method, method_named, model_for, settings_for
from ldct_gui.core.allocator import keep_freed_memory
from ldct_gui.core.errors import LdctError
from ldct_gui.core.failures import is_out_of_memory
from ldct_gui.core.model import Model
from ldct_gui.core.progress import Advance, Progress, Report
from ldct_gui.core.scan import Case, Scan
from ldct_gui.core.settings import Settings
from ldct_gui.core.stacks import converted, new_stack, release
from ldct_gui.core.training import DeviceName
from ldct_gui.core.volume import Provenance, Volume
from ldct_gui.methods.method import Method
from ldct_gui.methods.validity import departures

_SLAB_VALUES = 2**25
_GPU_BYTES_PER_VALUE = 1024
_ALL = slice(None)


def enhance(
    case: Case,
    method: str | None = None,
    *,
    model: Model | None = None,
    settings: Settings | None = None,
    slices: slice = _ALL,
    strength: float = 1.0,
    progress: Progress | None = None,
) -> Volume:
    """Images of some or all slices, with their provenance and any warnings.

    Without a method, it is the model's own, or else the best one that ships ready to use.
    Without a model, a learned method uses its bundled one. For `strength`, see `blend`.
    """
    _check_strength(strength)
    keep_freed_memory()
    progress = progress or Progress()
    chosen = choose_method(case, method, model)
    model, settings = model_for(chosen, model), settings_for(chosen, settings)
    wanted = range(len(case))[slices]
    if not wanted or wanted.step != 1:
        raise LdctError(f"Choose neighbouring slices between 0 and {len(case) - 1}.")
    source = case
    if chosen.domain == "image" and isinstance(case, Scan):
        start = max(wanted.start - chosen.reach, 0)
        around = slice(start, wanted.stop + chosen.reach)
        source = original(case, slices=around, progress=progress)
        wanted = range(wanted.start - start, wanted.stop - start)
    part = source.select(slice(wanted.start, wanted.stop))
    rows, columns = (
        (part.geometry.image_size,) * 2 if isinstance(part, Scan) else part.values.shape[1:]
    )
    images = new_stack((len(wanted), rows, columns))
    settings = _with_device_named(settings)
    size = _slab_size(part, rows * columns, chosen, settings)
    done = 0

    def pass_on(report: Report) -> None:
        """A method's own rounds move the bar through the slab."""
        if isinstance(report, Advance):
            within = min(size, len(wanted) - done) * report.done / (report.total or 1)
            progress.report(Advance(chosen.title, done + within, len(wanted)))

    reconstruct = chosen.reconstruct(
        source, settings, model, Progress(pass_on, stopped=progress.stopped)
    )
    began = perf_counter()
    while done < len(wanted):
        progress.report(Advance(chosen.title, done, len(wanted)))
        result = images[done : done + size]
        slab = slice(wanted.start + done, wanted.start + done + len(result))
        if not _fits(result, reconstruct, slab):
            size = len(result) // 2
            continue
        if isinstance(source, Volume) and source.padding is not None:
            np.copyto(result, source.values[slab], where=source.padding[slab])
        if not np.isfinite(result).all():
            raise LdctError(
                f"{chosen.name} gave NaN or infinite values. Check the input for such values, "
                "and its photon counts."
            )
        done += len(result)
        release()
    progress.report(Advance(chosen.title, done, done))
    provenance = Provenance(
        method=chosen.name,
        settings=settings.model_dump(mode="json"),
        model_hash=model and model.hash,
        seconds_per_slice=(perf_counter() - began) / len(wanted),
    )
    volume = (
        part.volume(images)
        if isinstance(part, Scan)
        else replace(part, values=images, high_dose=None)
    )
    warnings = dict.fromkeys((*volume.warnings, *_warnings(part, chosen, model)))
    volume = replace(volume, provenance=provenance, warnings=tuple(warnings))
    if strength < 1:
        return with_strength(original(part, progress=progress), volume, strength)
    return volume


def choose_method(case: Case, method: str | None, model: Model | None) -> Method:
    """The method that `enhance` would use; `LdctError` if it can't work on the case."""
    name = method or (model and model.card.method)
    chosen = method_named(name) if name else default_method(case)
    check_input(chosen, case)
    return chosen


def original(case: Case, *, slices: slice = _ALL, progress: Progress | None = None) -> Volume:
    """What enhancement starts from: a scan's ramp FBP, or images as they are."""
    if isinstance(case, Scan):
        return enhance(case, "fbp", slices=slices, progress=progress)
    return case.select(slices)


def blend(original: np.ndarray, enhanced: np.ndarray, strength: float) -> np.ndarray:
    """Give back the share `1 - strength` of what was removed, with its natural texture."""
    _check_strength(strength)
    return enhanced if strength == 1 else original + np.float32(strength) * (enhanced - original)


def with_strength(original: Volume, enhanced: Volume, strength: float) -> Volume:
    """`blend` for volumes, with the strength recorded in the provenance."""
    _check_strength(strength)
    provenance = enhanced.provenance and enhanced.provenance.model_copy(
        update={"strength": strength}
    )
    plain, values = original.values, enhanced.values
    if strength < 1:
        values = converted(values, lambda run: blend(plain[run], enhanced.values[run], strength))
    return replace(enhanced, values=values, provenance=provenance)


def _with_device_named(settings: Settings) -> Settings:
    """The provenance says where the work was done, which "auto" doesn't."""
    if getattr(settings, "device", None) != "auto":
        return settings
    from ldct_gui.physics.tensors import pick_device

    return settings.model_copy(update={"device": pick_device().type})


def _slab_size(case: Case, pixels: int, method: Method, settings: Settings) -> int:
    """How many slices a method gets at once. On a GPU that depends on its free memory."""
    values = max(pixels, case.projections[0].size if isinstance(case, Scan) else 0)
    most = max(_SLAB_VALUES // values, 1)
    name: DeviceName = getattr(settings, "device", "cpu")
    if name == "cpu":
        return min(most, method.slab)
    from ldct_gui.learning.devices import fitting
    from ldct_gui.physics.tensors import pick_device

    return fitting(pick_device(name), values * _GPU_BYTES_PER_VALUE, min(most, 2 * method.slab))


def _fits(result: np.ndarray, reconstruct: Callable[[slice], np.ndarray], slab: slice) -> bool:
    """Put the slab's images into `result`, unless it takes a smaller slab to fit in memory."""
    try:
        result[:] = reconstruct(slab)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        if len(result) == 1:
            raise LdctError(
                "There is not enough memory for even one slice at a time. "
                "Close other programs, or choose another device."
            ) from None
        return False
    return True


def _check_strength(strength: float) -> None:
    if not 0 <= strength <= 1:
        raise LdctError(f"The strength must be between 0 and 1, not {strength:g}.")


def _warnings(case: Case, method: Method, model: Model | None) -> list[str]:
    found = []
    if isinstance(case, Scan):
        from ldct_gui.physics.shortcomings import shortcomings

        found += shortcomings(case)
    if model and method.training:
        found += [*model.card.warnings, *departures(model.card, method.training.properties(case))]
    return found
