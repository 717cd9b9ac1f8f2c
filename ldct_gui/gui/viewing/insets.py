"""The magnified copies of boxes, in a strip beside or under a pane's picture."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QPen

from ldct_gui.gui import theme
from ldct_gui.gui.viewing.marks import Mark
from ldct_gui.gui.viewing.picture import Picture
from ldct_gui.gui.viewing.placement import Placement
from ldct_gui.gui.viewing.shapes import box_of
from ldct_gui.gui.viewing.view import Display

GAP = 2


def share_out(area: QRectF, boxes: int, line: float) -> tuple[QRectF, list[QRectF]]:
    """The picture's part of the area, and for each inset a square with a `line` of text below."""
    if not boxes:
        return area, []
    width, height = area.width(), area.height()
    if width > 1.15 * height:
        side = min(height / boxes - line, height / 1.6, max(width - height, 0.27 * width))
        side = max(side, line)
        left, top = area.right() - side, area.center().y() - (side + line) * boxes / 2
        cells = [QRectF(left, top + n * (side + line), side, side + line) for n in range(boxes)]
        return area.adjusted(0, 0, -side, 0), cells
    side = min(width / boxes, width / 1.6, max(height - width - line, 0.27 * height))
    left, top = area.center().x() - side * boxes / 2, area.bottom() - side - line
    cells = [QRectF(left + n * side, top, side, side + line) for n in range(boxes)]
    return area.adjusted(0, 0, 0, -side - line), cells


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
    box, square = box_of(mark), QRectF(cell.left(), cell.top(), cell.width(), cell.width())
    placement = Placement(picture, display, square.adjusted(GAP, GAP, -GAP, -GAP), box)
    frame, ink = placement.transform.mapRect(box), theme.colour(mark.colour)
    painter.save()
    painter.setClipRect(frame)
    painter.setTransform(placement.image_transform, True)
    painter.drawImage(0, 0, image)
    painter.restore()
    painter.setPen(QPen(ink, 1))
    painter.drawRect(frame)
    words = caption.split()
    for text in (caption, " ".join(words[:3]), "".join(words[:3]), words[0]):
        if painter.fontMetrics().horizontalAdvance(text) <= cell.width() - GAP:
            below = QRectF(cell.left(), frame.bottom() + 1, cell.width(), cell.height())
            painter.drawText(below, Qt.AlignmentFlag.AlignHCenter, text)
            break
