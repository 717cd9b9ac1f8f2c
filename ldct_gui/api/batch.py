"""Enhancing a whole tree of studies, so that a second run finishes what the first left."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, JsonValue, ValidationError

from ldct_gui.api.loading import load_series
from ldct_gui.api.saving import check_output, save
from ldct_gui.core.errors import LdctError
from ldct_gui.core.outputs import check_free, new_output
from ldct_gui.core.progress import Progress
from ldct_gui.core.scan import Case
from ldct_gui.core.series import Listing, Series
from ldct_gui.core.volume import Volume
from ldct_gui.io.pseudonyms import stand_in

Suffix = Literal["", ".npy", ".nii.gz", ".tif"]

_RECORD = ".ldct-batch.json"


@dataclass(frozen=True)
class Outcome:
    source: Path
    status: Literal["done", "finished before", "failed"]
    out: Path | None = None
    messages: tuple[str, ...] = ()
    """The warnings of a series that was done, or the cause of a failure."""


class _Record(BaseModel):
    """Kept in the output folder. Series are known by stand-ins, since paths can name patients."""

    recipe: JsonValue
    outputs: dict[str, tuple[str, tuple[int, ...]]] = {}
    """For each series, its output's name and the shape that it had."""


def is_tree(listing: Listing, out: Path) -> bool:
    """Whether the input is several studies, good or bad, rather than one series."""
    if out.name.lower().endswith((".npy", ".nii", ".nii.gz", ".tif", ".tiff")):
        return False
    folders = {_folder(series) for series in listing.series if series.files}
    bad = {item.path.parent for item in listing.skipped if item.is_faulty} - folders
    return bool(listing.series) and (len(listing.series) + len(bad) > 1 or (out / _RECORD).exists())


def _folder(series: Series) -> Path:
    return series.path if series.path.is_dir() else series.path.parent


def enhance_tree(
    listing: Listing,
    source: Path,
    out: Path,
    process: Callable[[Case, Progress], Volume],
    *,
    recipe: JsonValue,
    suffix: Suffix = "",
    deidentify: bool = False,
    progress: Progress | None = None,
) -> Iterator[Outcome]:
    """Process each series of `list_series(source)` into the same place under `out`.

    `recipe` says what `process` does: results of two recipes never share a folder.
    """
    progress = progress or Progress()
    record = _open_record(out, [recipe, suffix, deidentify])
    inputs = [series for series in listing.series if not _is_within(series.path, out)]
    for item in listing.skipped:
        if item.is_faulty and not _is_within(item.path, out):
            yield Outcome(item.path, "failed", messages=(item.reason,))
    for series in inputs:
        key = stand_in(series.key)
        if key in record.outputs and (target := out / record.outputs[key][0]).exists():
            if record.outputs[key][1] == series.shape:
                yield Outcome(series.path, "finished before", target)
            else:
                changed = f"{series.path} has changed since {target} was made. Remove that."
                yield Outcome(series.path, "failed", target, (changed,))
            continue
        name = Path(f"series-{key[:8]}") if deidentify else _name(series, inputs, source, key)
        if (out / f"{name}{suffix}").exists():
            name = name.with_name(f"{name.name}-{key[:8]}")
        target = out / f"{name}{suffix}"
        try:
            check_output(target, is_scan=False)
            result = process(load_series(series, progress=progress), progress)
            record.outputs[key] = (target.relative_to(out).as_posix(), series.shape)
            with new_output(out / _RECORD, overwrite=True) as partial:
                partial.write_bytes(record.model_dump_json().encode())
            notes = save(result, target, deidentify=deidentify, progress=progress)
        except (LdctError, MemoryError) as error:
            cause = str(error) if isinstance(error, LdctError) else "There is not enough memory."
            yield Outcome(series.path, "failed", messages=(cause,))
        else:
            yield Outcome(series.path, "done", target, result.warnings + notes)


def _is_within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _open_record(out: Path, recipe: JsonValue) -> _Record:
    if not (out / _RECORD).is_file():
        check_free(out)
        return _Record(recipe=recipe)
    try:
        record = _Record.model_validate_json((out / _RECORD).read_bytes())
    except ValidationError:
        raise LdctError(f"The record in {out} is damaged. Choose a new output folder.") from None
    if record.recipe != recipe:
        raise LdctError(
            f"{out} holds the results of another method, model or settings. Choose a new folder."
        )
    return record


def _name(series: Series, inputs: list[Series], source: Path, key: str) -> Path:
    """The series' own place in the tree, or a place within it if others share it."""
    place = _folder(series) if series.files else series.path
    relative = place.relative_to(source if source.is_dir() else source.parent)
    if place.is_file():
        relative = relative.with_name(relative.name.removesuffix(".gz")).with_suffix("")
    is_shared = any(other is not series and other.path.is_relative_to(place) for other in inputs)
    if is_shared or not relative.name:
        return relative / f"series-{key[:8]}"
    # A dot followed by letters would be taken for the suffix of a format.
    return relative.with_name(re.sub(r"\.(?=[^\W\d])", "_", relative.name))
