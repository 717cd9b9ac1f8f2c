"""The magnified copies of boxes, in a strip beside or under a pane's picture."""

from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter, QPen

from ldct_gui.gui import theme
from ldct_gui.gui.viewing.marks import Mark
from ldct_gui.gui.viewing.overlays import Align, write
from ldct_gui.gui.viewing.picture import Picture
from ldct_gui.gui.viewing.placement import Placement
from ldct_gui.gui.viewing.shapes import box_of
from ldct_gui.gui.viewing.view import Display

GAP = 2


def share_out(area: QRectF, boxes: int) -> tuple[QRectF, list[QRectF]]:
    """The picture's part of the area, and a square cell for each inset."""
    if not boxes:
        return area, []
    width, height = area.width(), area.height()
    if width > 1.15 * height:
        side = min(height / boxes, height / 1.6, max(width - height, 0.27 * width))
        top = area.center().y() - side * boxes / 2
        cells = [QRectF(area.right() - side, top + n * side, side, side) for n in range(boxes)]
        return area.adjusted(0, 0, -side, 0), cells
    side = min(width / boxes, width / 1.6, max(height - width, 0.3 * height))
    left = area.center().x() - side * boxes / 2
    cells = [QRectF(left + n * side, area.bottom() - side, side, side) for n in range(boxes)]
    return area.adjusted(0, 0, 0, -side), cells


def paint_inset(
    painter: QPainter,
    cell: QRectF,
    mark: Mark,
    image: QImage,
    picture: Picture,
    display: Display,
    caption: str,
) -> None:
    """`image` is the pane's own, so window and interpolation are the same as in the pane."""
    box = box_of(mark)
    placement = Placement(picture, display, cell.adjusted(GAP, GAP, -GAP, -GAP), box)
    frame, ink = placement.transform.mapRect(box), theme.colour(mark.colour)
    painter.save()
    painter.setClipRect(frame)
    painter.setTransform(placement.image_transform, True)
    painter.drawImage(0, 0, image)
    painter.restore()
    painter.setPen(QPen(ink, 1))
    painter.drawRect(frame)
    if painter.fontMetrics().horizontalAdvance(caption) > placement.area.width() - 4:
        caption = " ".join(caption.split()[:3])
    below = QRectF(cell.left() + GAP, frame.bottom() - 21, placement.area.width(), 20)
    write(painter, below, Align.AlignHCenter | Align.AlignBottom, [caption], ink)
