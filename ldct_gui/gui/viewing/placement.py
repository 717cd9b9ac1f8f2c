"""The one transform behind a pane's picture, letters, cursor and marks."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QTransform

from ldct_gui.core.planes import letters
from ldct_gui.gui.viewing.picture import Picture
from ldct_gui.gui.viewing.view import Display, Point


class Placement:
    """Puts a picture into an area. Pixels are (column, row), with centres at whole numbers."""

    def __init__(
        self, picture: Picture, display: Display, area: QRectF, part: QRectF | None = None
    ) -> None:
        """With `part`, those pixels fill the area, whatever the zoom and the pan."""
        self.area = area
        self._plane, self._turn = picture.plane, np.array(display.turn)
        rows, columns = picture.values.shape
        self._middle = np.array([columns - 1, rows - 1]) / 2
        size, zoom, self._centre_mm = (float(columns), float(rows)), display.zoom, display.centre_mm
        if part is not None:
            size, zoom = (max(part.width(), 1), max(part.height(), 1)), 1.0
            self._centre_mm = self._millimetres((part.center().x(), part.center().y()))
        turned = self._turn @ self._plane.to_screen
        self.extent_mm = np.abs(turned) @ size
        room = np.maximum([area.width(), area.height()], 1)
        self.pixels_per_mm = zoom * float((room / self.extent_mm).min())
        matrix = self.pixels_per_mm * turned
        offset = self.pixels_per_mm * self._turn @ self._centre_mm + matrix @ self._middle
        x, y = (np.array([area.center().x(), area.center().y()]) - offset).tolist()
        (xx, xy), (yx, yy) = matrix.tolist()
        self.transform = QTransform(xx, yx, xy, yy, x, y)

    @property
    def image_transform(self) -> QTransform:
        """For a `QImage`, whose pixel centres lie at halves."""
        return QTransform.fromTranslate(-0.5, -0.5) * self.transform

    def to_screen(self, pixel: Point) -> QPointF:
        return self.transform.map(QPointF(*pixel))

    def to_pixel(self, position: QPointF) -> Point:
        pixel = self.transform.inverted()[0].map(position)
        return pixel.x(), pixel.y()

    def to_millimetres(self, position: QPointF) -> Point:
        """In the coordinates of `Display.centre_mm`."""
        return self._millimetres(self.to_pixel(position))

    def edge_letters(self) -> tuple[str, ...]:
        """The patient's sides at the left, right, top and bottom edges; none when unknown."""
        if self._plane.directions is None:
            return ()
        right, down = self._turn @ self._plane.directions
        return tuple(map(letters, (-right, right, -down, down)))

    def _millimetres(self, pixel: Point) -> Point:
        x, y = (self._plane.to_screen @ (pixel - self._middle)).tolist()
        return x, y
