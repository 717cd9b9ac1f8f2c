"""Score the bundled models on held-out patients, and write the scores into their cards.

    python benchmarks/cards.py TEST_IMAGES WORK

WORK is a folder that paper.py has filled. No patient of either may have been trained on.
"""

import argparse
from pathlib import Path

import families
import quarter_dose
from cases import DOSES_MAS, cell, score

from ldct_gui.api.candidates import Candidate
from ldct_gui.api.catalog import METHODS, bundled_model, save_model
from ldct_gui.core.folders import bundled
from ldct_gui.core.model import Model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    for method in METHODS:
        if not (model := bundled_model(method.name)):
            continue
        if method.solve:
            scans = families.held_out(arguments.work / "cases", "96 views", None)
            psnr_db, ssim, _ = families.measure(scans, method.name)
            figures = {"PSNR, 96 views (dB)": round(psnr_db, 2), "SSIM, 96 views": round(ssim, 4)}
        elif method.domain == "image":
            figures = quarter_dose.measure([arguments.images], model)
        else:
            scores = {
                mas: score(Candidate(method.name), arguments.work / "cases", mas)
                for mas in DOSES_MAS
            }
            print(f"| {method.name} |", " | ".join(map(cell, scores.values())), "|")
            figures = {
                f"PSNR at {mas:g} mAs (dB)": round(s.psnr_db, 2) for mas, s in scores.items()
            }
            figures |= {f"SSIM at {mas:g} mAs": round(s.ssim, 4) for mas, s in scores.items()}
        card = model.card.model_copy(update={"scores": model.card.scores | figures})
        path = bundled("models") / f"{method.name}.safetensors"
        save_model(Model(card, model.weights), path, overwrite=True)


if __name__ == "__main__":
    main()
