"""Sorting DICOM files into series of images and of projections."""

from collections import Counter, defaultdict
from pathlib import Path

from ldct_gui.core.description import Description
from ldct_gui.core.progress import Progress
from ldct_gui.core.series import Listing, Skipped
from ldct_gui.io.dicom.files import read_header
from ldct_gui.io.dicom.images import image_series
from ldct_gui.io.dicom.projections import View, is_projection, projection_series, read_views
from ldct_gui.io.dicom.slices import Slice, read_slices
from ldct_gui.io.dicom.stacking import stacks
from ldct_gui.io.reading import noting


def list_dicom(paths: list[Path], given: Description | None, progress: Progress) -> Listing:
    slices: list[Slice] = []
    scans: dict[tuple[object, ...], list[View]] = defaultdict(list)
    skipped: list[Skipped] = []
    for path in progress.track(paths, "Reading headers"):
        with noting(path, skipped):
            dataset = read_header(path)
            if is_projection(dataset):
                for view in read_views(dataset, path):
                    scans[view.scan].append(view)
            else:
                slices += read_slices(dataset, path)

    unreadable = Counter(item.path.parent for item in skipped if item.is_faulty)

    def nearby_faults(folders: set[Path]) -> list[str]:
        count = sum(unreadable[folder] for folder in folders)
        return [f"{count} file(s) in the series' folder could not be read."] if count else []

    series, found = [], stacks(slices)
    parts = Counter(stack[0].series_uid for stack, _ in found if stack[0].series_uid)
    for stack, duplicates in found:
        warnings = nearby_faults({item.pixels.path.parent for item in stack})
        if duplicates:
            warnings.append(f"{len(duplicates)} duplicate slice(s) were left out.")
            reason = "A duplicate: another slice of the series lies at the same position."
            skipped += [Skipped(p, reason) for p in {item.pixels.path for item in duplicates}]
        if (count := parts[stack[0].series_uid]) > 1:
            warnings.append(
                f"One of {count} stacks in this DICOM series, which differ in orientation or grid, "
                "or duplicate each other's positions."
            )
        with noting(stack[0].pixels.path, skipped):
            series.append(image_series(stack, warnings))
    for views in scans.values():
        with noting(views[0].path, skipped):
            series.append(projection_series(views, given, nearby_faults({views[0].path.parent})))
    return Listing(tuple(series), tuple(skipped))
