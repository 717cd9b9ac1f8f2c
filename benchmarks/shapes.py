"""Time through Python on scans of other shapes than the one that speed was tuned on.

    python benchmarks/shapes.py [--method NAME ...]

Cells are ms per slice in a stack of 16, and for one slice alone.
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.ndimage import zoom
from speed import fastest

from ldct_gui import api

SHAPES = {
    "512 x 512, flat fan": (512, {}),
    "512 x 512, arc fan with an offset": (
        512,
        {"beam": "fan-arc", "detector_offset_channels": 1.25},
    ),
    "512 x 512, parallel, half a turn": (
        512,
        {"beam": "parallel", "views": 2304, "arc_degrees": 180},
    ),
    "509 x 509, 1151 views of 737": (509, {"views": 1151, "channels": 737}),
    "1024 x 1024, 2304 views of 1472": (1024, {"views": 2304, "channels": 1472}),
    "128 x 128, 288 views of 184": (128, {"views": 288, "channels": 184}),
}
STACK = 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", nargs="+", default=["fbp", "dual-domain"])
    methods = parser.parse_args().method
    phantom = api.demo_images().select(slice(1))
    print("| Scan |", " | ".join(methods), "|\n" + "|---" * (len(methods) + 1) + "|")
    for name, (size, options) in SHAPES.items():
        factor = size / phantom.values.shape[1]
        values = zoom(phantom.values, (1, factor, factor), order=1)
        images = replace(phantom, values=values, pixel_mm=(phantom.pixel_mm[0] / factor,) * 2)
        one = replace(api.simulate(images, api.SimulationSettings(**options)), frame=None)
        stack = replace(one, projections=np.repeat(one.projections, STACK, 0), reference=None)
        cells = [
            ", ".join(
                f"{1000 * fastest(partial(api.enhance, scan, method), 2) / len(scan):.0f}"
                for scan in (stack, one)
            )
            for method in methods
        ]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
