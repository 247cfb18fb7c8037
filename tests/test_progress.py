"""Long work tells a callback how far it is, and stops when that raises. Data are simulated."""

import threading
from functools import partial

import pytest
from helpers import simulated

import everyarm as ea

ARMS = simulated(2, ["AB", "AB", "AB", "AC", "BC", "A", "B"])
WORK = {
    "nma": partial(ea.nma, ARMS, likelihood="conditional"),
    "bayes": partial(ea.bayes, ARMS),
    "borrow": partial(ea.borrow, ARMS, method="all", draws=50),
    "tipping": partial(ea.tipping, ARMS, draws=50),
    "analyze": partial(ea.analyze, ARMS, draws=50),
    "simulate": partial(ea.simulate, "S6", methods="bp", replicates=1, workers=1),
}


def cancelling_at(call, error=ea.Cancelled):
    seen = []

    def callback(progress):
        seen.append(progress)
        if len(seen) == call:
            raise error

    return callback, seen


@pytest.mark.parametrize("verb", WORK)
@pytest.mark.usefixtures("short_runs")
def test_progress_runs_from_nothing_to_all_and_not_to_standard_error(verb, capfd):
    seen = []
    WORK[verb](progress=seen.append)
    measured = [one for one in seen if one.total is not None]
    assert measured[0].done == 0
    assert measured[-1].done == measured[-1].total
    assert all(0 <= one.done <= one.total for one in measured)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("verb", WORK)
@pytest.mark.parametrize("error", [ea.Cancelled, KeyError])
def test_what_the_callback_raises_stops_the_work_at_once(verb, error):
    callback, seen = cancelling_at(3, error)
    with pytest.raises(error):
        WORK[verb](progress=callback)
    assert len(seen) == 3


def test_a_long_run_of_the_sampler_stops_part_way_and_leaves_no_thread():
    def cancel_once_under_way(progress):
        if progress.total and 0 < progress.done < progress.total:
            raise ea.Cancelled

    threads = threading.active_count()
    with pytest.raises(ea.Cancelled):
        ea.bayes("example:antiplatelet", draws=5_000_000, progress=cancel_once_under_way)
    assert threading.active_count() <= threads
    assert ea.bayes(ARMS).converged


def test_a_cancelled_report_writes_nothing(tmp_path):
    def cancel_the_writing(progress):
        if progress.total == 2 and progress.done == 1:
            raise ea.Cancelled

    with pytest.raises(ea.Cancelled):
        ea.analyze(ARMS[ARMS.study < "S3"], out=tmp_path / "report", progress=cancel_the_writing)
    assert not list(tmp_path.rglob("*.*"))


def test_a_cancelled_check_can_be_asked_for_again():
    fit, (callback, _) = ea.bayes(ARMS), cancelling_at(4)
    with pytest.raises(ea.Cancelled), ea.watching(callback):
        fit.node_split()
    assert fit.node_split().equals(ea.bayes(ARMS).node_split())
