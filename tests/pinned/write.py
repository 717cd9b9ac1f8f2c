"""Pin what each bundled model makes of one small scan. Run it when a model is retrained.

python -m tests.pinned.write METHOD...
"""

import os
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from ldct_gui import api
from ldct_gui.physics import tensors
from tests.discs import noisy_scan, scanner

FOLDER = Path(__file__).parent


def output(method):
    """The middle slice on the CPU, at texture 0 too where there is one."""
    scan = noisy_scan(3, 3000, geometry=scanner(views=180, channels=128, size=96))
    chosen = api.method_named(method)
    textures = [{"texture": 0}, {"texture": 1}] if chosen.at_textures else [{}]
    settings = [chosen.settings(device="cpu", **texture) for texture in textures]
    # `latent` turns a last bit in the FBP that it starts from into 0.4 HU, and processors differ
    # in what they round to int16. So it starts from the FBP in float32.
    start = partial(tensors.torch_fbp, cutoff=1.0) if method == "latent" else tensors.fbp
    with patch.object(tensors, "fbp", start):
        images = [api.enhance(scan, method, settings=each, slices=slice(1, 2)) for each in settings]
    return np.concatenate([each.values for each in images])


if __name__ == "__main__":
    os.environ["LDCT_FLOAT32"] = "1"
    for name in sys.argv[1:]:
        np.save(FOLDER / f"{name}.npy", output(name))
