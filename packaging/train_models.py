"""Train the bundled models from routine-dose CT images.

    python packaging/train_models.py IMAGES... --out OUT [--method NAME...] [--set KEY=VALUE...]

Seeds are fixed, and so are step counts unless `--set minutes=` is given. A stopped run resumes.
`benchmarks/cards.py` then writes scores into the cards. docs/methods.md gives the commands that
made each bundled model; `dual-domain` then goes through `distil.py`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from training_data import runs, scans_of, varied

from ldct_gui import api
from ldct_gui.api.training import has_checkpoint
from ldct_gui.cli.console import progress_bars
from ldct_gui.core.model import Model
from ldct_gui.runtime.folders import bundled

STEPS = {
    "dual-domain": 32_000,
    "image-cnn": 18_000,
    "unsup-cnn": 3_000,
    "semi-cnn": 6_000,
    "sup-cnn": 6_000,
    "unrolled": 5_000,
    "pnp": 10_000,
    "variational": 1_000,
    "score": 3_000,
    "latent": 3_000,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, nargs="+", help="folder trees of CT series")
    parser.add_argument("--out", type=Path, required=True, help="for the models and the scans")
    parser.add_argument("--method", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--set", nargs="+", default=[], help="training settings, as KEY=VALUE")
    parser.add_argument("--start-from", type=Path, help="a folder of models with the first weights")
    arguments = parser.parse_args()
    given = dict(item.split("=") for item in arguments.set)
    rng = np.random.default_rng(0)
    images = runs(api.load_all(arguments.images), rng)
    credits = " ".join((bundled("models") / "credits.txt").read_text(encoding="utf-8").split())
    for name in arguments.method:
        method, out = api.method_named(name), arguments.out / f"{name}.safetensors"
        if method.domain == "sinogram":
            cases = scans_of(images, arguments.out / "scans")
        else:
            cases = [varied(run, np.random.default_rng([2, i])) for i, run in enumerate(images)]
        if name == "semi-cnn":
            cases = [s if i % 3 == 0 else replace(s, high_dose=None) for i, s in enumerate(cases)]
        first = arguments.start_from and api.load_model(arguments.start_from / out.name)
        budget = {} if "minutes" in given else {"steps": STEPS[name]}
        with progress_bars() as progress:
            model = api.train(
                cases,
                name,
                method.training.settings(**budget | given),
                out=out,
                resume=has_checkpoint(out),
                start_from=first,
                progress=progress,
            )
        source = "scans simulated from" if method.domain == "sinogram" else "noise added to"
        card = model.card.model_copy(
            update={
                "title": f"{method.title} (bundled)",
                "data": f"{model.card.data}: {source} routine-dose CT from head to limbs",
                "remarks": "Trained by packaging/train_models.py.",
                "credits": credits,
                "patient_keys": (),
            }
        )
        api.save_model(Model(card, model.weights), out, overwrite=True)


if __name__ == "__main__":
    main()
