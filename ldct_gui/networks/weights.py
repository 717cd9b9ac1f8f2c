"""Moving weights between networks and models."""

from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np
import torch
from pydantic import BaseModel, JsonValue, ValidationError
from torch import Tensor, nn

from ldct_gui.core.errors import LdctError
from ldct_gui.core.model import Model


class Architecture(BaseModel, frozen=True, extra="forbid"):
    """The sizes from which a network is built, as a model's card stores them."""


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def set_weights(network: nn.Module, weights: Mapping[str, np.ndarray]) -> None:
    own = network.state_dict()
    given = {name: torch.tensor(value) for name, value in weights.items()}
    for name in own.keys() & given.keys():
        if name.endswith("head.weight"):
            given[name] = with_outputs_of(own[name], given[name])
    try:
        network.load_state_dict(given)
    except RuntimeError:
        raise LdctError(
            "The model's weights don't fit its network. Use a model of this method, or train anew."
        ) from None


def with_outputs_of(weight: Tensor, stored: Tensor) -> Tensor:
    """`stored`, with zeros for a second output if it lacks that, as in format version 1."""
    lacks_one = stored.ndim == 4 and 2 * len(stored) == len(weight)
    return torch.cat([stored, torch.zeros_like(stored)]) if lacks_one else stored


def to_device[N: nn.Module](network: N, device: torch.device) -> N:
    """The network on the device, in the memory layout that convolutions are fastest in.

    On MPS, torch has had wrong updates of weights that aren't contiguous, so there they are.
    """
    layout = torch.contiguous_format if device.type == "mps" else torch.channels_last
    return network.to(device, memory_format=layout)  # type: ignore[call-overload]


def init_network[N: nn.Module](build: Callable[[], N], seed: int, device: torch.device) -> N:
    """A new network whose first weights depend only on the seed.

    They come from a generator of its own: torch's global one is shared with other threads.
    """
    network, generator = build(), torch.Generator().manual_seed(seed)
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) and layer.weight.any():
            bound = layer.weight[0].numel() ** -0.5
            for parameter in layer.parameters():
                nn.init.uniform_(parameter, -bound, bound, generator)
    return to_device(network, device)


def config_from[S: Architecture](config: type[S], stored: Mapping[str, JsonValue]) -> S:
    try:
        return config.model_validate(stored)
    except ValidationError:
        raise LdctError("The model's card describes no network that this version knows.") from None


def load_network[N: nn.Module, S: Architecture](
    model: Model | None, config: type[S], build: Callable[[S], N], device: torch.device
) -> N:
    """The model's network, ready for inference. The last few are kept."""
    return _load_network(model, config, build, device)  # type: ignore[return-value]


@lru_cache(maxsize=8)
def _load_network(
    model: Model, config: type[Architecture], build: Callable[..., nn.Module], device: torch.device
) -> nn.Module:
    network = build(config_from(config, model.card.architecture))
    set_weights(network, model.weights)
    return to_device(network, device).requires_grad_(False)
