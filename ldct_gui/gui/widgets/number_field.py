"""A field that gives back exactly the number that was typed, which a spin box does not."""

import math
import re
from decimal import Decimal

from PySide6.QtWidgets import QLineEdit

from ldct_gui.core.errors import LdctError


class NumberField(QLineEdit):
    """Takes scientific notation and a decimal comma. If `optional`, empty means automatic."""

    def __init__(
        self, value: float | None = None, integer: bool = False, optional: bool = False
    ) -> None:
        super().__init__()
        self._integer, self._optional = integer, optional
        self.setPlaceholderText("automatic" if optional else "")
        self.textChanged.connect(self._mark_invalid)
        self.set_value(value)

    def set_value(self, value: float | None) -> None:
        self.setText("" if value is None else str(value).removesuffix(".0"))
        self.setCursorPosition(0)

    def value(self) -> float | None:
        text = self.text().strip().replace("−", "-")
        if not text and self._optional:
            return None
        if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
            raise LdctError(
                f'"{text}" could mean {text.replace(",", "")} or {text.replace(",", ".")}. '
                "Type one of those."
            )
        try:
            number = float(text.replace(",", "."))
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or (self._integer and not number.is_integer()):
            raise LdctError(f'"{text}" is not a {"whole " * self._integer}number.')
        return int(Decimal(text.replace(",", "."))) if self._integer else number

    def value_or(self, fallback: float) -> float:
        """For live controls, which go back to their last value when the text is no number."""
        try:
            number = self.value()
        except LdctError:
            return fallback
        return fallback if number is None else number

    def _mark_invalid(self) -> None:
        invalid = bool(self.text()) and math.isnan(self.value_or(math.nan))
        if invalid != bool(self.property("invalid")):
            self.setProperty("invalid", invalid)
            self.style().polish(self)
