import threading

import pytest

from ldct_gui.core.errors import LdctError
from ldct_gui.core.progress import Advance, Losses
from tests.gui.driving import until, until_stopped


def record(job):
    events = []
    job.succeeded.connect(lambda value: events.append(("succeeded", value)))
    job.failed.connect(lambda text: events.append(("failed", text)))
    job.cancelled.connect(lambda: events.append(("cancelled", None)))
    return events


def test_work_runs_off_the_gui_thread_and_its_result_arrives_unchanged(engine):
    result = {"thread": None}
    events = record(
        engine.start("", lambda _: result.update(thread=threading.get_ident()) or result)
    )
    until(lambda: engine.idle)
    assert events == [("succeeded", result)] and events[0][1] is result
    assert result["thread"] != threading.get_ident()


@pytest.mark.parametrize(
    ("error", "words"),
    [(LdctError("Mend it."), "Mend it."), (MemoryError(), "memory"), (RuntimeError("x"), "expect")],
)
def test_every_exception_ends_the_job_once_and_spares_the_lane(engine, error, words):
    def fail(progress):
        raise error

    events, later = record(engine.start("", fail)), record(engine.start("", lambda _: 1))
    until(lambda: engine.idle)
    ((ending, text),) = events
    assert ending == "failed" and words in text
    assert later == [("succeeded", 1)]


def test_the_log_says_where_but_not_what(engine, home):
    engine.start("", lambda _: {}["Zebedee"])
    until(lambda: engine.idle)
    log = (home / "errors.log").read_text()
    assert "KeyError" in log and "test_window_engine.py" in log
    assert "Zebedee" not in log


def test_a_training_holds_up_neither_files_nor_the_screen(engine):
    training = engine.start("", until_stopped, "training")
    stopped = record(training)
    others = record(engine.start("", lambda _: 1)), record(engine.latest("key", lambda _: 2))
    until(lambda: all(others))
    training.cancel()
    until(lambda: engine.idle)
    assert stopped == [("cancelled", None)]


def test_a_superseded_result_is_dropped_even_if_its_work_finished(engine):
    began = threading.Event()
    old = record(engine.latest("key", lambda progress: began.set() or progress.stopped.wait()))
    began.wait()
    new = record(engine.latest("key", lambda _: "new"))
    until(lambda: engine.idle)
    assert (old, new) == ([("cancelled", None)], [("succeeded", "new")])


def test_reports_are_thinned_but_no_point_of_a_curve_is_lost(engine):
    def work(progress):
        for step in range(2000):
            progress.report(Advance("Working", step, 1999))
            progress.report(Losses(step, step, {"loss": 1}))

    reports = []
    engine.start("", work).reported.connect(reports.append)
    until(lambda: engine.idle)
    advances = [each.done for each in reports if isinstance(each, Advance)]
    assert [each.step for each in reports if isinstance(each, Losses)] == list(range(2000))
    assert len(advances) < 200 and advances[-1] == 1999


def test_closing_cancels_running_and_waiting_jobs(engine):
    ran = []
    engine.start("", until_stopped)
    engine.start("", ran.append)
    engine.close()
    assert not ran
    assert not any(lane.isRunning() for lane in engine.lanes.values())
