"""The base of every group of parameters."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from ldct_gui.core.errors import LdctError, explain

ADVANCED = "advanced"
"""Annotate a field with this to fold it away in dialogs."""


class Settings(BaseModel):
    """Parameters declared once: dialog field, flag, help and provenance all come from here.

    A field's docstring is its help. A field that may be None is chosen from the data when it is.
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False
    )

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise LdctError(f"Invalid setting. {explain(error)}") from None
