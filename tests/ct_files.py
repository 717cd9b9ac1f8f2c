"""Small CT files, written with the formats' own libraries."""

import json

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from tests import discs

AXIAL = (1, 0, 0, 0, 1, 0)
PHOTONS = 20_000


def phantom(z=0, size=(24, 32)):
    """HU with air around a block of water, and a marker whose value tells the slice."""
    hu = np.full(size, -1000.0)
    hu[4:-4, 4:-4] = 0
    hu[6:9, 20:24] = 100 + 2 * round(z)
    return hu


def ct_slice(z=0.0, *, slope=1, intercept=-1024, signed=False, hu=None, **attributes):
    hu = phantom(z) if hu is None else hu
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    stored = np.rint((hu - intercept) / slope).astype("i2" if signed else "u2")
    dataset.set_pixel_data(stored, "MONOCHROME2", 16)
    dataset.update(
        {
            "SOPClassUID": uid.CTImageStorage,
            "SOPInstanceUID": uid.generate_uid(),
            "StudyInstanceUID": "1.2.3",
            "SeriesInstanceUID": "1.2.3.4",
            "FrameOfReferenceUID": "1.2.3.9",
            "Modality": "CT",
            "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
            "PatientName": "Tester^Ada",
            "PatientID": "P1",
            "StudyDate": "20240229",
            "SeriesDescription": "Abdomen",
            "PatientPosition": "HFS",
            "KVP": 120,
            "InstanceNumber": 1,
            "ImagePositionPatient": [-10, -20, z],
            "ImageOrientationPatient": list(AXIAL),
            "PixelSpacing": [0.7, 0.8],
            "RescaleSlope": slope,
            "RescaleIntercept": intercept,
        }
        | attributes
    )
    return dataset


def write_dicom(folder, datasets, prefix="im"):
    """Named against their order, without extensions."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, dataset in enumerate(datasets):
        dataset.save_as(folder / f"{prefix}{99 - number}", enforce_file_format=True)
    return folder


def series(folder, zs=(0, 2, 4), **attributes):
    return write_dicom(folder, [ct_slice(z, **attributes) for z in zs])


def read_dicom(folder):
    return [pydicom.dcmread(path) for path in sorted(folder.iterdir())]


def counts(geometry, slices=2, photons=PHOTONS, seed=0):
    clean = np.repeat(discs.line_integrals(geometry, discs.BODY), slices, 0) / 2
    return np.random.default_rng(seed).poisson(photons * np.exp(-clean)).astype(np.float32)


def described(geometry, **changes):
    step = np.degrees(geometry.angles_rad[1] - geometry.angles_rad[0])
    description = geometry.model_dump(exclude={"angles_rad", "channels"}) | {
        "values": "counts",
        "angle_start_deg": 0,
        "angle_step_deg": round(float(step), 9),
        "incident_photons": PHOTONS,
        "electronic_variance": 0,
        "water_per_mm": discs.WATER / 2,
    }
    return {key: value for key, value in (description | changes).items() if value is not None}


def write_sinogram(path, geometry, array=None, **changes):
    np.save(path, counts(geometry) if array is None else array)
    path.with_suffix(".json").write_text(json.dumps(described(geometry, **changes), indent=1))
    return path


def assert_shows_body(scan, scale=1.0):
    """The reconstruction has each disc of the phantom in its place."""
    from ldct_gui.physics.fbp import fbp

    image = fbp(scan.line_integrals()[:1], scan.geometry)[0] / (discs.WATER / 2) * scale
    for x, y, expected in [(0, -90, 1), (60, 30, 1.3), (-70, -50, 2), (-30, 80, 0), (70, -50, 1)]:
        region = discs.near(scan.geometry, x * scale, y * scale, 7 * scale)
        assert abs(image[region].mean() - expected) < 0.08, (x, y)
