"""A training in progress, stored as a model with the optimisers' state beside its weights."""

from collections import defaultdict

import numpy as np
import torch

from ldct_gui.core.model import Model, ModelCard
from ldct_gui.learning.task import Task
from ldct_gui.learning.weights import set_weights, weights_of

_STATE = "optimiser"
_DONE = "share of the training done"
_STAGE_STEP = "steps into the stage"


def capture(task: Task, card: ModelCard, done: float, stage_step: int) -> Model:
    arrays = weights_of(task.network)
    for number, optimiser in enumerate(_optimisers(task)):
        for parameter, state in optimiser.state_dict()["state"].items():
            for name, value in state.items():
                arrays[f"{_STATE}/{number}/{parameter}/{name}"] = value.cpu().numpy().copy()
    return Model(card.model_copy(update={"scores": {_DONE: done, _STAGE_STEP: stage_step}}), arrays)


def restore(task: Task, checkpoint: Model) -> tuple[float, int]:
    """Put the weights and the optimisers' state back; return `done` and `stage_step`."""
    weights: dict[str, np.ndarray] = {}
    states: dict[int, dict[int, dict[str, torch.Tensor]]] = defaultdict(lambda: defaultdict(dict))
    for key, value in checkpoint.weights.items():
        if key.startswith(f"{_STATE}/"):
            _, optimiser_number, parameter, name = key.split("/")
            states[int(optimiser_number)][int(parameter)][name] = torch.tensor(value)
        else:
            weights[key] = value
    set_weights(task.network, weights)
    for number, optimiser in enumerate(_optimisers(task)):
        optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(states[number])})
        # Fused optimisers read their state in the memory layout of its parameter.
        for weight, state in optimiser.state.items():
            for name, moment in state.items():
                if moment.shape == weight.shape:
                    state[name] = torch.empty_like(weight).copy_(moment)
    return checkpoint.card.scores[_DONE], int(checkpoint.card.scores[_STAGE_STEP])


def _optimisers(task: Task) -> list[torch.optim.Optimizer]:
    return [optimiser for stage in task.stages for optimiser in stage.optimisers]
