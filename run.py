"""Run ldct from this checkout, installing it into its own environment the first time.

    python3 run.py demo     the same arguments as the `ldct` command
    python3 run.py test     the tests; further arguments go to pytest

The environment is `.venv`, or the folder that LDCT_VENV names.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent


def python_with_ldct() -> Path:
    """The environment's interpreter, after installing whatever pyproject.toml now asks for."""
    folder = Path(os.environ.get("LDCT_VENV", ROOT / ".venv")).absolute()
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    installed, wanted = folder / "installed.toml", (ROOT / "pyproject.toml").read_bytes()
    if not installed.exists() or installed.read_bytes() != wanted:
        print(f"Installing ldct into {folder}. This takes a few minutes.", file=sys.stderr)
        # A failed attempt leaves an interpreter without pip.
        has_pip = any(python.parent.glob("pip*"))
        if not has_pip and subprocess.call([sys.executable, "-m", "venv", folder]):
            sys.exit("Python could not make the environment; it gives the cause above.")
        install = [python, "-m", "pip", "install", "--editable", ".[test]"]
        if subprocess.call(install, cwd=ROOT, stdout=sys.stderr):
            sys.exit("The installation failed; pip gives the cause above.")
        installed.write_bytes(wanted)
    return python


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"ldct needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    arguments = sys.argv[1:]
    if arguments[:1] == ["test"]:
        child = subprocess.Popen([python_with_ldct(), "-m", "pytest", *arguments[1:]], cwd=ROOT)
    else:
        child = subprocess.Popen([python_with_ldct(), "-P", "-m", "ldct_gui", *arguments])
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    while True:
        try:
            sys.exit(child.wait())
        except KeyboardInterrupt:
            continue  # The child got Ctrl+C too, and needs time to store its checkpoint.
