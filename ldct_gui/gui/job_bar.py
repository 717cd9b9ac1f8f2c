"""The status bar's view of the running job of one lane."""

from PySide6.QtWidgets import QProgressBar, QWidget

from ldct_gui.core.progress import Losses, Preview, Report
from ldct_gui.gui.engine import Engine, Job, LaneName
from ldct_gui.gui.widgets.layouts import row
from ldct_gui.gui.widgets.text import icon_button, label

MAX_TITLE = 40


class JobBar(QWidget):
    def __init__(self, engine: Engine, lane: LaneName) -> None:
        super().__init__()
        self._engine, self._lane = engine, lane
        self.text, self._bar = label(wrap=False), QProgressBar(textVisible=False)
        self._bar.setFixedSize(140, 6)
        self.stop = icon_button("close-circle-outline", "Stop")
        self.stop.setFixedSize(20, 20)
        self.setLayout(row(self.text, self._bar, self.stop))
        self.stop.clicked.connect(lambda: engine.jobs(lane)[0].cancel())
        engine.job_added.connect(self._follow)
        self.hide()

    def _follow(self, job: Job) -> None:
        if job.lane == self._lane:
            job.reported.connect(self._show)
            job.ended.connect(self._show)
            self._show()

    def _show(self, report: Report | None = None) -> None:
        jobs = self._engine.jobs(self._lane)
        self.setVisible(bool(jobs))
        if not jobs or isinstance(report, Losses | Preview):
            return
        parts = [jobs[0].title[:MAX_TITLE], *([report.stage] if report else [])]
        waiting = f"  (+{len(jobs) - 1} waiting)" if len(jobs) > 1 else ""
        self.text.setText(" · ".join(dict.fromkeys(parts)) + waiting)
        self._bar.setMaximum(1000 if report and report.total else 0)
        if report and report.total:
            self._bar.setValue(round(1000 * report.done / report.total))
