"""The one training loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event
from time import monotonic

import numpy as np
import torch

from ldct_gui.core.errors import Cancelled, LdctError
from ldct_gui.core.model import MODEL_FORMAT, Model, ModelCard
from ldct_gui.core.progress import Advance, Losses, Preview, Progress
from ldct_gui.core.training import TrainingSettings
from ldct_gui.networks.weights import set_weights, weights_of
from ldct_gui.runtime.distributed import Replica
from ldct_gui.runtime.failures import is_out_of_memory
from ldct_gui.runtime.process_group import ProcessGroup
from ldct_gui.runtime.sharding import ShardedRng
from ldct_gui.runtime.stacks import release_mapped_pages
from ldct_gui.runtime.turns import give_way
from ldct_gui.training import checkpoint
from ldct_gui.training.task import Score, Stage, Task

_WARM_UP = 0.02
_FINE_TUNING_LR_SCALE = 0.15
_REPORT_SECONDS = 0.25
_CHECKPOINT_SECONDS = 15.0
_CURVE_POINTS = 200
_SCORES_PER_STAGE = 20
_PREVIEW_SHARE_OF_TIME = 0.03


@dataclass(frozen=True, kw_only=True)
class Hooks:
    """What the loop needs from its caller."""

    keep: Callable[[Model], None]
    """Stores a checkpoint."""

    preview: Callable[[Model], Preview] | None
    progress: Progress
    group: ProcessGroup = field(default_factory=ProcessGroup)
    stop_wanted: Event = field(default_factory=Event)
    """When it is set on any rank, `progress` is cancelled on all of them after the same step."""


class Trainer:
    """Runs a task's stages against a budget of wall time or steps.

    `done`, the share of the budget that is used, sets the stage and its learning rate. Each step
    has its own random generator, so a run of so many steps is the same however often it resumes.
    The ranks each take a shard of every batch, and decide all else on common numbers.
    """

    def __init__(
        self, task: Task, card: ModelCard, settings: TrainingSettings, hooks: Hooks
    ) -> None:
        self.task, self.card, self.settings, self.hooks = task, card, settings, hooks
        self.done, self.step, self.stage_step, self.seconds = 0.0, 0, 0, 0.0
        self.lr_scale = 1.0
        self.accumulation_steps = 1
        self.replica = Replica(task.network) if hooks.group.world_size > 1 else None
        self.curves: dict[str, list[tuple[float, float]]] = {}
        self.scores: dict[str, float] = {}
        self.warnings: list[str] = []
        self.checkpoint_due = self.preview_due = 0.0

    def start_from(self, first: Model) -> None:
        """Take a trained model's weights, and steps small enough to keep what it knows."""
        set_weights(self.task.network, first.weights)
        self.lr_scale = _FINE_TUNING_LR_SCALE

    def resume(self, stored: Model) -> None:
        self.done, stage_step, self.lr_scale = checkpoint.restore(self.task, stored)
        self.stage_step = int(stage_step)
        self.step, self.seconds = stored.card.steps, stored.card.seconds
        self.curves = {name: list(points) for name, points in stored.card.curves.items()}

    def run(self, started: float, closing_seconds: float) -> Model:
        """Train until the budget, counted from the `monotonic` time `started`, is used."""
        budget = 60 * self.settings.minutes * (1 - self.done)
        self.deadline = started + budget - min(closing_seconds, budget / 4)
        self.clock_zero = started - self.seconds
        try:
            end = 0.0
            for stage in self.task.stages:
                start, end = end, min(end + stage.share, 1.0)
                if self.done < end or end == 1:
                    self._run_stage(stage, start, end)
            self._preview()
        except Cancelled:
            self._checkpoint()
            raise
        return self._model()

    def _run_stage(self, stage: Stage, start: float, end: float) -> None:
        best: tuple[float, dict[str, float], dict[str, np.ndarray]] | None = None
        losses: list[torch.Tensor] = []
        reported = monotonic()
        plotted = scored = self.done
        first_step = self.step
        while self.done < end or self.step == first_step:
            give_way()
            self.hooks.progress.check()
            began = monotonic()
            losses.append(self._step(stage, (self.done - start) / (end - start)))
            self._spend(began)
            values: dict[str, float] = {}
            is_last = self.done >= end
            if is_last or self.done - plotted >= 1 / _CURVE_POINTS:
                values[f"{stage.name} loss"] = self._common(torch.stack(losses).mean().item())
                losses, plotted = [], self.done
            is_due = self.done - scored >= (end - start) / _SCORES_PER_STAGE
            if stage.score and (is_last or (is_due and self.step % _SCORES_PER_STAGE == 0)):
                with stage.score.weights.applied():
                    loss, own = stage.score.measure()
                    loss, figures = self._common(loss), {k: self._common(v) for k, v in own.items()}
                    values |= figures
                    if best is None or loss <= best[0] or not stage.score.picks_best:
                        best = loss, figures, weights_of(self.task.network)
                scored = self.done
            if values:
                for name, value in values.items():
                    self.curves.setdefault(name, []).append((round(self.seconds, 2), value))
                self.hooks.progress.report(Losses(self.step, self.seconds, values))
            if monotonic() - reported >= _REPORT_SECONDS:
                self._look_up(stage)
                reported = monotonic()
        self.stage_step = 0
        if stage.score and best:
            set_weights(self.task.network, best[2])
            self._judge(stage.score, best[1])

    def _step(self, stage: Stage, through: float) -> torch.Tensor:
        while (loss := self._gradients(stage)) is None:
            if self.accumulation_steps * self.hooks.group.world_size >= self.settings.batch_size:
                raise LdctError(
                    "There is not enough memory to train on even one patch at a time. "
                    "Close other programs, or choose another device."
                )
            self.accumulation_steps *= 2
        if self.replica:
            self.replica.average_gradients()
        torch.nn.utils.clip_grad_norm_(self.task.network.parameters(), stage.gradient_limit)
        rate = self.lr_scale * max(min(0.1 + through / _WARM_UP, 1 - through), 0.0)
        for optimiser in stage.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = optimiser.defaults["lr"] * rate
            optimiser.step()
        self.step += 1
        self.stage_step += 1
        release_mapped_pages()
        return loss

    def _gradients(self, stage: Stage) -> torch.Tensor | None:
        """Accumulate those of this rank's shards. Gives the loss, or None if memory ran out."""
        self.task.network.zero_grad()
        group, steps, losses = self.hooks.group, self.accumulation_steps, []
        try:
            for shard in range(group.rank * steps, (group.rank + 1) * steps):
                rng = ShardedRng(self.settings.seed, self.step, shard, group.world_size * steps)
                loss = stage.loss(self.stage_step, rng) / steps
                loss.backward()
                losses.append(loss.detach())
        except (MemoryError, RuntimeError) as error:
            if is_out_of_memory(error):
                return None
            raise
        return torch.stack(losses).sum()

    def _spend(self, began: float) -> None:
        """Move `done` on by the step that `began` then."""
        now = monotonic()
        self.seconds = now - self.clock_zero
        if self.settings.steps:
            self.done = self.step / self.settings.steps
        elif now >= self.deadline:
            self.done = 1.0
        else:
            self.done += (1 - self.done) * (now - began) / (self.deadline - began)
        wishes = self.hooks.group.all_gather([self.done, self.hooks.stop_wanted.is_set()])
        self.done, stop = map(float, wishes.max(axis=0))
        if stop:
            self.hooks.progress.cancel()

    def _look_up(self, stage: Stage) -> None:
        self.hooks.progress.report(Advance(f"Training: {stage.name.lower()}", self.done, 1.0))
        if monotonic() >= self.checkpoint_due:
            self._checkpoint()
        if monotonic() >= self.preview_due and self.done < 1:
            self._preview()

    def _preview(self) -> None:
        if self.hooks.preview:
            began = monotonic()
            self.hooks.progress.report(self.hooks.preview(self._model()))
            pause = (monotonic() - began) / _PREVIEW_SHARE_OF_TIME
            self.preview_due = monotonic() + min(max(pause, 2.0), 20.0 + pause / 4)

    def _checkpoint(self) -> None:
        position = checkpoint.Position(self.done, self.stage_step, self.lr_scale)
        self.hooks.keep(checkpoint.capture(self.task, self._model().card, position))
        self.checkpoint_due = monotonic() + _CHECKPOINT_SECONDS

    def _judge(self, score: Score, figures: dict[str, float]) -> None:
        self.scores |= {name: round(value, 3) for name, value in figures.items()}
        if any(figures[name] <= least for name, least in score.useful_above.items()):
            self.warnings.append("On held-out data this model is no better than its input.")

    def _common(self, value: float) -> float:
        return self._finite(self.hooks.group.mean(value))

    def _finite(self, value: float) -> float:
        if not math.isfinite(value):
            raise LdctError(
                "Training stopped because the loss is no longer finite; the last good checkpoint "
                "is kept. Lower the learning rate, and check the scans' photon counts."
            )
        return value

    def _model(self) -> Model:
        weights = weights_of(self.task.network)
        self._finite(sum(float(array.sum()) for array in weights.values()))
        facts = {
            "format_version": MODEL_FORMAT,
            "architecture": self.task.architecture,
            "remarks": self.task.remarks,
            "steps": self.step,
            "seconds": round(self.seconds, 1),
            "curves": {name: list(points) for name, points in self.curves.items()},
            "scores": dict(self.scores),
            "warnings": tuple(self.warnings),
        }
        return Model(self.card.model_copy(update=facts), weights)
