"""The viewer: one large image, with the sinogram or what was removed beside it."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QSplitter

from ldct_gui.core.planes import UNKNOWN_PLANE
from ldct_gui.core.scan import Scan
from ldct_gui.gui.reading.difference_scale import DifferenceScale
from ldct_gui.gui.reading.measurements import MeasurementTable
from ldct_gui.gui.reading.panel import ReadingPanel, annotated, present
from ldct_gui.gui.reading.strength import StrengthControl
from ldct_gui.gui.state.choice import ORIGINAL
from ldct_gui.gui.state.entry import Entry
from ldct_gui.gui.state.header import patient_lines, study_lines, technique_lines
from ldct_gui.gui.state.pictures import difference, label_of, picture_of
from ldct_gui.gui.state.workspace import Workspace
from ldct_gui.gui.viewing.pane import ImagePane
from ldct_gui.gui.viewing.picture import Corners, Picture
from ldct_gui.gui.widgets.layouts import boxed, column, row
from ldct_gui.gui.widgets.text import button, set_items
from ldct_gui.metrics.scores import score_slice


class Viewer(ReadingPanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.shown = QComboBox()
        self.shown.setAccessibleName("Image shown")
        self.shown.setMinimumContentsLength(24)
        self.shown.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.strength, self._scale = StrengthControl(workspace), DifferenceScale(workspace)
        self.show_removed = button("Removed", "set-left")
        self.show_removed.setToolTip("The original minus the result. It should show no anatomy.")
        self.show_sinogram = button("Sinogram", "sine-wave")
        self.pane, self.removed, self.sinogram = self.new_pane(), self.new_pane(), ImagePane()
        self._sinogram_of: tuple[Scan, int] | None = None
        self.table = MeasurementTable(workspace)

        panes = row(self.pane, self.removed, self.sinogram)
        for number in range(panes.count()):
            panes.setStretch(number, 1)
        self.stage.setLayout(panes)
        self.stage.setFocusProxy(self.pane)
        self.splitter = QSplitter(Qt.Orientation.Vertical)
        self.splitter.addWidget(boxed(column(self.stage, self.slice_bar, grow=self.stage)))
        self.splitter.addWidget(self.table)
        self.splitter.setStretchFactor(0, 1)
        self.splitter.setSizes([800, 110])
        self.splitter.setCollapsible(0, False)
        toggles = self.show_removed, self.show_sinogram
        controls = row(self.shown, self.strength, None, self._scale, *toggles)
        notes = self.warnings, self.waiting
        self.setLayout(column(controls, *notes, self.splitter, grow=self.splitter, margin=6))

        for optional in (self.removed, self.sinogram, self.table, self._scale):
            optional.hide()
        for toggle in toggles:
            toggle.setCheckable(True)
            toggle.toggled.connect(self.refresh)
        self.shown.activated.connect(lambda number: workspace.update(active=number))
        self.sinogram.scrolled.connect(workspace.scroll)
        self.pane.double_clicked.connect(self._maximise)
        workspace.marks.committed.connect(self.refresh)

    def draw(self, entry: Entry) -> None:
        state, choice = entry.state, entry.state.choice
        self.request(entry, state.panes if state.marks else [choice], entry.needed)
        set_items(self.shown, [pane.title for pane in state.panes])
        self.shown.setCurrentIndex(state.active)
        self.table.setVisible(bool(state.marks))
        picture = annotated(self.picture(entry, choice), **self._corners(entry))
        present(self.pane, picture, label_of(entry, choice))
        self._draw_removed(entry)
        self._draw_sinogram(entry)

    def _corners(self, entry: Entry) -> dict[str, tuple[str, ...]]:
        """Descriptions and dates may identify the patient too, so they are hidden with the name."""
        workspace, case, state = self.workspace, entry.case, entry.state
        if isinstance(case, Scan):
            # A simulated scan's header gives the dose and kernel of its source, not its own.
            geometry = case.geometry
            facts: tuple[str, ...] = (f"{geometry.beam}, {geometry.views} × {geometry.channels}",)
        else:
            facts = technique_lines(case, None if state.axis else state.index)
        made = workspace.results.layer(entry, state.choice).volume.provenance
        if made and made.model_hash and not workspace.peeking:
            facts += (f"Model {made.model_hash[:8]}",)
        hidden = workspace.hide_identity
        return {
            "top_left": (() if hidden else patient_lines(entry.grid)) or (workspace.title(entry),),
            "top_right": () if hidden else study_lines(entry.grid),
            "bottom_right": facts,
        }

    def _draw_removed(self, entry: Entry) -> None:
        choice, results = entry.state.choice, self.workspace.results
        self.show_removed.setEnabled(choice.kind == "method")
        wanted = self.show_removed.isChecked() and choice.kind == "method"
        self.removed.setVisible(wanted)
        self._scale.setVisible(wanted)
        if wanted:
            title = f"Removed · original minus {choice.full_title}"
            before, after = (picture_of(results, entry, each) for each in (ORIGINAL, choice))
            if isinstance(before, Picture) and isinstance(after, Picture):
                limit = entry.state.difference_range
                removed = difference(before, after, limit, title)
                shift = score_slice(
                    after.values, before.values, padding=after.padding, unit=after.unit
                ).shift
                form = "+z.1f" if after.unit == "HU" else "+z.2g"
                notes = () if shift is None else (f"Mean shift {shift:{form}} {after.unit}",)
                present(self.removed, annotated(removed, bottom_right=notes), title)
            else:
                self.removed.show_hint("Computing…", title)

    def _draw_sinogram(self, entry: Entry) -> None:
        scan, index = entry.case, entry.state.position[0]
        self.show_sinogram.setVisible(isinstance(scan, Scan))
        self.sinogram.setVisible(self.show_sinogram.isChecked() and isinstance(scan, Scan))
        if self.sinogram.isHidden() or not isinstance(scan, Scan):
            self._sinogram_of = None
        elif (scan, index) != self._sinogram_of:
            values = scan.select(slice(index, index + 1)).line_integrals()[0]
            if not self._sinogram_of or self._sinogram_of[0] is not scan:
                self.sinogram.view.reset()
                self.sinogram.view.fit_window(values)
            self._sinogram_of = scan, index
            axes = f"{scan.geometry.views} views down", f"{scan.geometry.channels} channels across"
            title = f"Sinogram of slice {index + 1} · line integrals"
            square = replace(UNKNOWN_PLANE, to_screen=np.diag(values.shape))
            corners = Corners(bottom_right=axes)
            self.sinogram.show_picture(
                Picture(values=values, unit="", plane=square, label=title, corners=corners)
            )

    def _maximise(self) -> None:
        self.show_removed.setChecked(False)
        self.show_sinogram.setChecked(False)
