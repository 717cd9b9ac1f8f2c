"""The parameters that every training has."""

from typing import Annotated, Literal

from pydantic import Field

from ldct_gui.core.settings import ADVANCED, Settings

PRESET_MINUTES = {"quick": 2.0, "standard": 5.0, "thorough": 15.0}

DeviceName = Literal["auto", "cpu", "cuda", "mps"]


class TrainingSettings(Settings):
    minutes: float = Field(PRESET_MINUTES["standard"], gt=0, le=100_000)
    """Wall time for the whole training, preparation included. The schedule adapts to it."""

    steps: Annotated[int | None, ADVANCED] = Field(None, ge=1)
    """Train for exactly this many steps instead, so that a seed gives the same weights again."""

    seed: Annotated[int, ADVANCED] = Field(0, ge=0, lt=2**32)
    """Seeds the first weights and the order of the training patches."""

    device: Annotated[DeviceName, ADVANCED] = "auto"
    """Where to train; auto takes the GPU when there is one."""

    learning_rate: Annotated[float, ADVANCED] = Field(2e-3, gt=0, le=1)
    """Highest step size. It falls to zero by the end."""

    batch_size: Annotated[int, ADVANCED] = Field(16, ge=1, le=4096)
    """Patches in each step. If it is not set, a GPU with room takes up to four times as many."""
