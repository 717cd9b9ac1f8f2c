"""Text files that list the angle of each view."""

import math
import re
from pathlib import Path

from ldct_gui.core.errors import LdctError
from ldct_gui.io.reading import reading

MAX_TEXT_BYTES = 4 * 2**20


def small_file(path: Path) -> bytes:
    """The content of a description or an angle list."""
    with reading(path):
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise LdctError(f"{path} is over the limit of 4 MB for text. Check that it is right.")
        return path.read_bytes()


def read_angles(path: Path) -> tuple[float, ...]:
    """Degrees, one to a line or all on one line. Titles above them and # comments are skipped."""
    text = small_file(path).decode("utf-8-sig", errors="replace").replace("−", "-")
    if "\0" in text:
        raise LdctError(f"{path} is not UTF-8 text. Save the angle list as UTF-8.")
    rows: list[tuple[int, list[float]]] = []
    for number, line in enumerate(text.splitlines(), 1):
        words = re.findall(r"""[^\s,;"'°\[\]\x1a]+""", line.partition("#")[0])
        if not words or (not rows and words[0][0].isalpha() and words[0].lower() != "nan"):
            if re.search(r"\brad(ian)?s?\b", line.lower().replace("_", " ")):
                raise LdctError(f"{path}, line {number}, speaks of radians. List degrees.")
            continue
        rows.append((number, [_angle(word, path, number) for word in words]))
    if len(rows) > 1 and (number := next((n for n, row in rows if len(row) > 1), 0)):
        raise LdctError(
            f"{path}, line {number}, holds several columns or a decimal comma. "
            "List one angle to a line, with a decimal point."
        )
    angles = tuple(angle for _, row in rows for angle in row)
    if len(angles) < 2:
        raise LdctError(f"{path} lists no angles. List one angle to a line, in degrees.")
    return angles


def _angle(word: str, path: Path, line: int) -> float:
    try:
        if math.isfinite(angle := float(word)):
            return angle
    except ValueError:
        pass
    raise LdctError(f"{path}, line {line}: {word[:20]!r} is not an angle. Correct or remove it.")
