"""DICOM: images, DICOM-CT-PD projections, derived series and the network."""
