"""Choosing the regions that a figure magnifies, when the user names none."""

import numpy as np

from ldct_gui.metrics.roi import Roi


def suggested_rois(image: np.ndarray, unit: str = "HU") -> list[Roi]:
    """Two boxes worth magnifying: the densest detail, and the most detail within soft tissue."""
    from scipy import ndimage

    side = max(min(image.shape) // 8, 2)
    smooth = ndimage.gaussian_filter(image, side / 32)
    low, high = (-200, 300) if unit == "HU" else np.array([0.25, 1]) * np.percentile(smooth, 98)
    edges = np.hypot(*np.gradient(smooth))
    soft = (smooth > low) & (smooth < high)
    faint = np.minimum(edges, 0.64 / side * (high - low)) * (smooth > (low + high) / 2)
    rois: list[Roi] = []
    for interest in (edges * (0.01 + (smooth >= high)), faint - 0.05 * (high - low) * ~soft):
        worth = ndimage.uniform_filter(interest, side)
        for taken in rois:
            worth[
                Roi("box", taken.x - side, taken.y - side, 3 * side, 3 * side).mask(image.shape)
            ] = -np.inf
        centre = np.array(np.unravel_index(worth.argmax(), image.shape))
        y, x = np.clip(centre - side // 2, 0, np.subtract(image.shape, side)).tolist()
        rois.append(Roi("box", x, y, side, side))
    return rois
