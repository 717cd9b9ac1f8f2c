"""What every method declares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field, JsonValue

from ldct_gui.core.geometry import PLANAR_BEAMS, Beam
from ldct_gui.core.model import Domain, Model
from ldct_gui.core.notice import Notice
from ldct_gui.core.progress import Progress
from ldct_gui.core.settings import ADVANCED, Settings
from ldct_gui.core.training import DeviceName, TrainingSettings

if TYPE_CHECKING:
    from torch import Tensor

    from ldct_gui.optim.measurement import Measurement
    from ldct_gui.training.task import Task

SMALLEST_SIDE = 16
"""The fewest views, channels or pixels a side that networks train on."""

type Reconstruct = Callable[[Any, Any, Model | None, Progress], Callable[[slice], np.ndarray]]
"""Takes the case, settings and model; returns a function from a few slices to their images."""

type AtTextures = Callable[
    [Any, Any, Model | None, Sequence[float], Progress], Callable[[slice], np.ndarray]
]
"""The same for several textures from one run, as (textures, slices, rows, columns)."""

type Solve = Callable[[Measurement, Any, Model | None, Progress], Tensor]
"""Takes the measurement, settings and model; returns the images."""


class DeviceSettings(Settings):
    device: Annotated[DeviceName, ADVANCED] = "auto"
    """Where to compute; auto takes the GPU when there is one."""


class OutsideSettings(Settings):
    name: str = ""
    """What panes and rows call it."""


class TextureSettings(DeviceSettings):
    texture: float = Field(1.0, ge=0, le=1)
    """1 is the faithful picture, with natural grain. 0 is the estimate of least squared error, in
    which faint small lesions fade."""


def recorded(settings: Settings) -> dict[str, JsonValue]:
    """For files and reports. A series' key or a name that a user typed may identify a patient."""
    private = {"name", "series"} if isinstance(settings, OutsideSettings) else None
    return settings.model_dump(mode="json", exclude=private)


def at_own_texture(at_textures: AtTextures) -> Reconstruct:
    """How a method that has textures gives the one in its settings."""

    def reconstruct(
        case: Any, settings: TextureSettings, model: Model | None, progress: Progress
    ) -> Callable[[slice], np.ndarray]:
        images = at_textures(case, settings, model, [settings.texture], progress)
        return lambda slices: images(slices)[0]

    return reconstruct


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a method's model is trained."""

    settings: type[TrainingSettings]
    pairs: Literal["unused", "optional", "some", "all"]
    """How many of the training cases need a high-dose partner."""

    task: Callable[[Sequence[Any], Any, Progress], Task]
    """Takes the cases and the settings; returns the network with its losses."""

    task_like: Callable[[Mapping[str, JsonValue], Sequence[Any], Any, Progress], Task] | None = None
    """For a method whose models differ in size: the same, given an earlier one's architecture."""

    properties: Callable[[Any], dict[str, float]]
    """What of a case must be like the training data for the model to be valid."""

    stretch: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """Factors on the ends of a property's range, where training itself varies that property."""


@dataclass(frozen=True, kw_only=True)
class Method:
    """One entry of the pickers, the command line and the comparison."""

    name: str
    title: str
    summary: str
    """One sentence for the picker, honest about what the method needs and how well it does."""

    domain: Domain | Literal["any"]
    """What it works on. An image method takes a scan too, through its ramp FBP."""

    beams: tuple[Beam, ...] = PLANAR_BEAMS
    """The geometries that a sinogram method takes."""

    settings: type[Settings]
    reconstruct: Reconstruct
    at_textures: AtTextures | None = None
    """For a method with `TextureSettings`. Its pictures are linear in the texture."""

    training: Recipe | None = None
    """A method with a recipe needs a model."""

    unavailable: str = ""
    """Why the method can't run on this machine, if it can't."""

    slab: int = 16
    """How many slices to ask it for at a time."""

    solve: Solve | None = None
    """What it does with any measurement, if it is one of the review's framework."""

    reach: int = 0
    """How many slices on each side of a slice the method looks at."""

    read: Callable[[Path, Any], Model] | None = None
    """For a method from outside, which needs a file: reads that, given the settings."""

    warnings: Callable[[Any], list[Notice]] | None = None
    """What its settings call for."""
