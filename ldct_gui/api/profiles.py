"""Scanner profiles: descriptions that are kept under a name."""

from pathlib import Path
from urllib.parse import quote, unquote

from ldct_gui.core.description import Description
from ldct_gui.core.errors import LdctError
from ldct_gui.core.folders import user_folder
from ldct_gui.core.outputs import new_output
from ldct_gui.io.description_file import FILE_KEYS, read_description, write_description


def profile_names() -> list[str]:
    return sorted(unquote(path.stem) for path in (user_folder() / "profiles").glob("*.json"))


def load_profile(name: str) -> Description:
    if name not in (names := profile_names()):
        raise LdctError(f"There is no scanner profile {name}. Saved: {', '.join(names) or 'none'}.")
    return read_description(_profile_path(name))


def save_profile(name: str, description: Description, *, overwrite: bool = False) -> Path:
    """Keep what describes the scanner; the patient and the files of one scan are left out."""
    if not 0 < len(quote(name.strip())) <= 200:
        raise LdctError("Give the profile a short name.")
    path = _profile_path(name.strip())
    with new_output(path, overwrite=overwrite) as partial:
        blank = dict.fromkeys(("patient", *FILE_KEYS))
        write_description(description.model_copy(update=blank), partial)
    return path


def _profile_path(name: str) -> Path:
    return user_folder() / "profiles" / f"{quote(name, safe=' ')}.json"
