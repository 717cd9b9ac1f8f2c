"""Recognising a patient again without storing who they are."""

import hmac
import secrets

import numpy as np

from ldct_gui.core.folders import user_folder
from ldct_gui.core.outputs import new_output
from ldct_gui.core.scan import Case, Scan


def patient_key(case: Case) -> str:
    """A keyed hash of the patient label or, when there is none, of the first slice."""
    if case.patient:
        identity = case.patient.encode()
    else:
        stack = case.projections if isinstance(case, Scan) else case.values
        identity = np.asarray(stack[0], np.float32).tobytes()
    return keyed_hash(identity)


def keyed_hash(identity: bytes) -> str:
    """Hex digits keyed by this machine's secret: the same here each time, and not reversible."""
    return hmac.new(_secret(), identity, "sha256").hexdigest()[:24]


def _secret() -> bytes:
    path = user_folder() / "patient-key-secret"
    if not path.exists():
        with new_output(path, overwrite=True) as partial:
            partial.touch(mode=0o600)
            partial.write_bytes(secrets.token_bytes(32))
    return path.read_bytes()
