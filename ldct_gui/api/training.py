"""Training a model, with checkpoints beside its file."""

import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event
from time import monotonic

from ldct_gui.core.errors import LdctError
from ldct_gui.core.model import Model
from ldct_gui.core.progress import Advance, Progress
from ldct_gui.core.scan import Case
from ldct_gui.core.training import TrainingSettings
from ldct_gui.io.model_file import load_model, save_model
from ldct_gui.methods.cards import continued_card, new_card, resumed_card
from ldct_gui.methods.choosing import as_model
from ldct_gui.methods.registry import method_named
from ldct_gui.methods.training import (
    check_same_job,
    check_training,
    in_domain,
    previewer,
    with_batch_size,
)
from ldct_gui.runtime.allocator import warm_heap
from ldct_gui.runtime.log import logger
from ldct_gui.runtime.outputs import AnyPath, check_free, check_writable
from ldct_gui.runtime.process_group import ProcessGroup
from ldct_gui.runtime.turns import turn

_CLOSING_SECONDS = 4.0
"""Left of the time budget for the last score, the file and the program's exit."""


def train(
    cases: Sequence[Case],
    method: str,
    settings: TrainingSettings | None = None,
    *,
    out: AnyPath,
    resume: bool = False,
    start_from: Model | AnyPath | None = None,
    preview: Case | None = None,
    started: float | None = None,
    group: ProcessGroup | None = None,
    progress: Progress | None = None,
) -> Model:
    """Train a model and write it to `out`.

    A checkpoint is kept beside `out` until then; `resume` goes on from it for the rest of the
    budget. `start_from` gives the first weights. `preview` is a held-out case to show while
    training. The new model is judged beside `start_from` on it, or else on a few slices that are
    left out of the training.
    The time budget counts from the `time.monotonic` value `started`, or else from now.
    Every rank of a `group` makes the same call; the leader alone writes files.
    """
    started, progress, out = started or monotonic(), progress or Progress(), Path(out)
    start_from = as_model(start_from) if start_from else None
    recipe = check_training(cases, method)
    chosen = method_named(method)
    settings = recipe.settings(**(settings.model_dump(exclude_unset=True) if settings else {}))
    group, stop_wanted = group or ProcessGroup(), progress.stopped
    if group.world_size > 1:
        progress = replace(progress, stopped=Event())
    stored = _stored_checkpoint(out, resume)
    if start_from and start_from.card.method != method:
        raise LdctError(f"A {start_from.card.method} model can't start a {method} training.")
    progress.report(Advance("Preparing", 0, 1))
    warm_heap()
    from ldct_gui.evaluation.validating import hold_out, judged, standing
    from ldct_gui.runtime.devices import pick_device, return_memory
    from ldct_gui.training.trainer import Hooks, Trainer

    if recipe.pairs == "unused":
        cases = [replace(case, high_dose=None) for case in cases]
    check_same_job(group, [len(case) for case in cases], method, settings, stored, start_from)
    device, settings = pick_device(settings.device), with_batch_size(settings, group)
    learned, places = hold_out(cases, preview) if start_from else (cases, [])
    began, before = monotonic(), None
    if start_from and places and group.is_main:
        before = standing(start_from, places, progress.quiet())
    # Judging the new model will take as long again.
    started -= monotonic() - began
    inputs = [in_domain(case, chosen, progress) for case in learned]
    card = new_card(inputs, cases, chosen, recipe, settings)
    if stored and group.is_main:
        card = resumed_card(card, stored.card)
    elif start_from:
        card = continued_card(card, start_from)

    def keep(model: Model) -> None:
        if group.is_main:
            save_model(model, checkpoint_path(out), overwrite=True)

    def fit() -> Model:
        hooks = Hooks(
            keep=keep,
            preview=previewer(preview or cases[0], start_from, progress)
            if progress.wants_previews
            else None,
            progress=progress,
            group=group,
            stop_wanted=stop_wanted,
        )
        if (earlier := stored or start_from) and recipe.task_like:
            task = recipe.task_like(earlier.card.architecture, inputs, settings, progress)
        else:
            task = recipe.task(inputs, settings, progress)
        training = Trainer(task, card, settings, hooks)
        if stored:
            training.resume(stored)
        elif start_from:
            training.start_from(start_from)
        model = training.run(started, _CLOSING_SECONDS)
        if not (start_from and before):
            return model
        progress.report(Advance("Comparing with the starting point", 1, 1))
        after = standing(model, places, progress.quiet())
        return replace(model, card=judged(model.card, start_from.card, before, after))

    try:
        with turn(device.type, progress.check):
            model = fit()
    except BaseException as error:
        # The frames of a stopped or failed training hold its tensors.
        traceback.clear_frames(error.__traceback__)
        raise
    finally:
        return_memory(device)
    logger.info("%s: trained %d steps in %.0f s", method, model.card.steps, model.card.seconds)
    if group.is_main:
        save_model(model, out)
        checkpoint_path(out).unlink(missing_ok=True)
    return model


def checkpoint_path(out: AnyPath) -> Path:
    return Path(f"{out}.checkpoint")


def has_checkpoint(out: AnyPath) -> bool:
    """Whether a stopped training of this model file can be resumed."""
    return checkpoint_path(out).is_file()


def _stored_checkpoint(out: Path, resume: bool) -> Model | None:
    if out.suffix != ".safetensors":
        raise LdctError(f"A model's file name must end in .safetensors, unlike {out.name}.")
    check_free(out)
    if resume and not has_checkpoint(out):
        raise LdctError(f"There is no stopped training of {out} to resume. Start it anew.")
    if not resume and has_checkpoint(out):
        raise LdctError(
            f"A stopped training of {out} exists. Resume it, or remove {checkpoint_path(out)}."
        )
    check_writable(out)
    return load_model(checkpoint_path(out)) if resume else None
