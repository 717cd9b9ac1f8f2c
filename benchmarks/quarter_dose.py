"""How much closer to routine dose does image-cnn bring quarter-dose images?

    python benchmarks/quarter_dose.py CT_FOLDER... [--model MODEL.safetensors]

Routine-dose slices get noise of three times their own variance, and are the reference. The noise
is that of a simulated fan-beam scan of the same slices, behind a bowtie, through a smooth, a
medium and a sharp filter; image-cnn's training makes its noise another way. The gain is in PSNR
within the 400/50 window. The blur is the best Gaussian for each series, chosen with the reference.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from ldct_gui.api.catalog import load_model
from ldct_gui.api.enhancing import enhance
from ldct_gui.api.loading import load_all
from ldct_gui.api.simulating import simulate
from ldct_gui.core.model import Model
from ldct_gui.core.simulation import SimulationSettings
from ldct_gui.core.volume import Volume
from ldct_gui.physics.fbp import fbp
from ldct_gui.physics.texture import measure_texture, quiet_tiles

KERNELS = {"smooth": ("hann", 0.8), "medium": ("cosine", 1.0), "sharp": ("ramp", 1.0)}
WINDOW_HU = (-150, 250)
SLICES = 8


def quarter_dose(routine: Volume) -> dict[str, Volume]:
    scan = simulate(
        routine, SimulationSettings(mas=100, bowtie=True, paired=True, high_dose_mas=1e5)
    )
    noise = scan.line_integrals() - scan.high_dose
    tiles = [quiet_tiles(image) for image in routine.values]

    def variance(stack: np.ndarray) -> float:
        return np.mean(
            [measure_texture(x, None, t).sd ** 2 for x, t in zip(stack, tiles, strict=True)]
        )

    noisier = {}
    for name, kernel in KERNELS.items():
        added = fbp(noise, scan.geometry, *kernel)
        added *= (3 * variance(routine.values) / variance(added)) ** 0.5
        noisier[name] = replace(routine, values=routine.values + added)
    return noisier


def gain_db(result: np.ndarray, noisy: np.ndarray, routine: np.ndarray) -> float:
    before, after = (
        np.mean((x.clip(*WINDOW_HU) - routine.clip(*WINDOW_HU)) ** 2, axis=(1, 2))
        for x in (noisy, result)
    )
    return float(np.mean(10 * np.log10(before / after)))


def measure(folders: list[Path], model: Model | None) -> dict[str, float]:
    """Print a row for each series and kernel; return the mean gain and the largest shift."""
    print("| Series | Own noise (HU) | Kernel | Gain (dB) | Best blur (dB) | Shift (HU) |")
    print("|---|---|---|---|---|---|")
    rows = []
    for number, series in enumerate(load_all(folders), 1):
        first = max(len(series) - SLICES, 0) // 2
        routine = series.select(slice(first, first + SLICES))
        truth, own = routine.values, measure_texture(routine.values[0]).sd
        for kernel, noisy in quarter_dose(routine).items():
            result = enhance(noisy, "image-cnn", model=model).values
            blurs = (gaussian_filter(noisy.values, (0, s, s)) for s in np.arange(0.4, 1.3, 0.1))
            blur = max(gain_db(blurred, noisy.values, truth) for blurred in blurs)
            shift = (result - truth)[np.abs(gaussian_filter(truth, (0, 2, 2))) < 200].mean()
            rows.append((gain_db(result, noisy.values, truth), blur, shift))
            cells = " | ".join(f"{figure:.2f}" for figure in rows[-1])
            print(f"| {number} | {own:.0f} | {kernel} | {cells} |")
    gain, blur, _ = np.mean(rows, axis=0)
    worst = max(abs(row[2]) for row in rows)
    print(f"| Mean (shift: largest) | | | {gain:.2f} | {blur:.2f} | {worst:.2f} |")
    return {"quarter-dose gain (dB)": round(gain, 2), "largest shift (HU)": round(worst, 2)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--model", type=load_model)
    arguments = parser.parse_args()
    measure(arguments.folders, arguments.model)
