"""Runs jobs on background threads, and ends each exactly once on the GUI thread."""

from collections import deque
from collections.abc import Callable, Hashable
from queue import SimpleQueue
from typing import Any, Literal, get_args

from PySide6.QtCore import QObject, QThread, QTimer, Signal

from ldct_gui.core.errors import Cancelled
from ldct_gui.core.progress import Losses, Progress, Report
from ldct_gui.gui.garbage import GarbageCollector
from ldct_gui.runtime.failures import describe

type Work = Callable[[Progress], Any]
LaneName = Literal["files", "measuring", "training", "panes", "screen"]
"""The methods of the panes run on `panes`, so a slow one holds up no preview or score."""

REPORT_INTERVAL_MS = 50


class Job(QObject):
    """One piece of work. It emits one of `succeeded`, `failed` and `cancelled`, then `ended`."""

    started = Signal()
    reported = Signal(object)
    succeeded = Signal(object)
    failed = Signal(str)
    cancelled = Signal()
    ended = Signal()

    def __init__(self, title: str, lane: LaneName, key: Hashable = None) -> None:
        super().__init__()
        self.title, self.lane, self.key = title, lane, key
        self.quiet = key is not None
        """Its owner tells the user of a failure, so the window doesn't."""

        self.reports: deque[Report] = deque()
        self.progress = Progress(self.reports.append, wants_previews=lane == "training")

    def cancel(self) -> None:
        self.progress.cancel()

    def deliver_reports(self) -> None:
        """Emit every point of the curves, but only the newest report of each other kind."""
        waiting = [self.reports.popleft() for _ in range(len(self.reports))]
        newest = {type(report): report for report in waiting}
        for report in waiting:
            if isinstance(report, Losses) or report is newest[type(report)]:
                self.reported.emit(report)


class WorkerThread(QThread):
    """Runs its jobs in order. It knows them by number only, so no Qt object dies on it."""

    began = Signal(object)
    done = Signal(object, str, object)

    def __init__(self) -> None:
        super().__init__()
        self.setStackSize(16 * 2**20)
        self.queue: SimpleQueue[tuple[int, Work, Progress] | None] = SimpleQueue()

    def run(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        if (item := self.queue.get()) is None:
            return False
        number, work, progress = item
        try:
            progress.check()
            self.began.emit(number)
            self.done.emit(number, "succeeded", Outcome(work(progress)))
        except Cancelled:
            self.done.emit(number, "cancelled", None)
        except Exception as error:
            self.done.emit(number, "failed", Outcome(describe(error)))
        return True


class Outcome:
    """Carries a value through a signal, which would convert a bare list or dictionary."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Engine(QObject):
    """Separate lanes, so that neither the slice on screen nor a file waits for long work."""

    job_added = Signal(Job)

    def __init__(self) -> None:
        super().__init__()
        self._jobs: dict[int, Job] = {}
        self._closed = False
        self.collector = GarbageCollector(self)
        self.lanes = {name: WorkerThread() for name in get_args(LaneName)}
        for lane in self.lanes.values():
            lane.began.connect(self._begin)
            lane.done.connect(self._end)
            lane.start()
        self._ticker = QTimer(self, interval=REPORT_INTERVAL_MS)
        self._ticker.timeout.connect(self._deliver_reports)

    @property
    def idle(self) -> bool:
        return not self._jobs

    def jobs(self, lane: LaneName) -> list[Job]:
        """The lane's unfinished jobs, the running one first."""
        return [job for job in self._jobs.values() if job.lane == lane]

    def start(self, title: str, work: Work, lane: LaneName = "files") -> Job:
        """Queue `work`. It must touch no widget, and nothing that the GUI thread changes."""
        return self._submit(Job(title, lane), work)

    def latest(self, key: Hashable, work: Work, lane: LaneName = "screen") -> Job:
        """Queue `work` for the screen. Older jobs with this key are dropped, even if they end."""
        for job in self.jobs(lane):
            if job.key == key:
                job.cancel()
        return self._submit(Job("", lane, key), work)

    def close(self) -> None:
        """Cancel everything and wait for the threads. No job signals after this."""
        self._closed = True
        self._ticker.stop()
        for job in self._jobs.values():
            job.cancel()
        self._jobs.clear()
        for lane in self.lanes.values():
            lane.queue.put(None)
            lane.wait()
        self.collector.close()

    def _submit(self, job: Job, work: Work) -> Job:
        if not self._closed:
            self._jobs[id(job)] = job
            self.lanes[job.lane].queue.put((id(job), work, job.progress))
            if not self._ticker.isActive():
                self._ticker.start()
            self.job_added.emit(job)
        return job

    def _begin(self, number: int) -> None:
        if not self._closed:
            self._jobs[number].started.emit()

    def _deliver_reports(self) -> None:
        for job in list(self._jobs.values()):
            job.deliver_reports()

    def _end(self, number: int, ending: str, outcome: Outcome) -> None:
        if self._closed:
            return
        job = self._jobs.pop(number)
        if self.idle:
            self._ticker.stop()
        job.deliver_reports()
        if ending == "cancelled" or (job.key is not None and job.progress.stopped.is_set()):
            job.cancelled.emit()
        else:
            (job.succeeded if ending == "succeeded" else job.failed).emit(outcome.value)
        job.ended.emit()
        job.deleteLater()
