"""`ldct enhance`."""

from pathlib import Path

from ldct_gui.api import catalog, enhancing, loading, saving
from ldct_gui.cli.console import progress_bars, warn
from ldct_gui.cli.options import flags_for, settings_from, slice_range
from ldct_gui.core.outputs import check_free

Flags = flags_for({method.name: method.settings for method in catalog.METHODS})


def enhance(
    source: Path,
    /,
    *,
    out: Path,
    method: str | None = None,
    model: Path | None = None,
    strength: float = 1.0,
    slices: str | None = None,
    flags: Flags = None,  # type: ignore[valid-type]
) -> None:
    """Reconstruct a scan or denoise images.

    Parameters
    ----------
    source
        A scan or an image series.
    out
        The result: .npy, .nii.gz, .tif, or no suffix for a DICOM folder.
    method
        By default the model's own method, or else the best bundled model for the input.
    model
        A model from `ldct train`; by default the method's bundled one.
    strength
        From 0, the original, to 1, the method's full result.
    slices
        A:B takes slices A up to, but not including, B, counted from 0.
    """
    check_free(out)
    trained = model and catalog.load_model(model)
    with progress_bars() as progress:
        case = loading.load(source, progress=progress)
        chosen = enhancing.choose_method(case, method, trained)
        result = enhancing.enhance(
            case,
            chosen.name,
            model=trained,
            settings=settings_from(flags, chosen.settings, chosen.name),
            slices=slice_range(slices, len(case)),
            strength=strength,
            progress=progress,
        )
        saving.save(result, out, progress=progress)
    for warning in result.warnings:
        warn(warning)
