"""A server's threads draw and fit at once, and none disturbs another or the process."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier, Event

import matplotlib
import pytest
from helpers import simulated
from matplotlib.figure import Figure

import everyarm as ea
from everyarm.plots.fonts import MissingFontWarning, without_font_warnings
from everyarm.plots.rendering import rendered
from everyarm.plots.style import styled

PATIENCE = 60  # seconds, before a thread gives up on another


def shared_state():
    settings = matplotlib.rcParams.copy()
    return {name: settings[name] for name in settings if name != "backend"}, list(warnings.filters)


def at_once(jobs):
    barrier = Barrier(len(jobs), timeout=PATIENCE)

    def run(job):
        barrier.wait()
        return job()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def test_threads_get_the_same_figures_and_draws_as_alone():
    data = ea.read(simulated())
    fit = ea.nma(data)

    def picture(plot, kind):
        return rendered(plot(), kind)

    def draws(seed):
        return ea.bayes(data, draws=300, seed=seed).draws().to_numpy().tobytes()

    plots = data.plot_network, fit.plot_forest, fit.plot_league
    jobs = [partial(picture, plot, kind) for plot in plots for kind in ("svg", "png", "pdf")]
    jobs += [partial(draws, seed) for seed in (1, 2, 3)]
    alone = [job() for job in jobs]
    before = shared_state()
    for _ in range(2):
        assert [together == own for together, own in zip(at_once(jobs), alone)] == [True] * len(jobs)
        assert shared_state() == before


def test_drawing_leaves_no_filter_behind_when_another_thread_swaps_the_filters():
    """As numba does while it compiles, and pandas often."""
    is_drawing, has_swapped = Event(), Event()

    @styled
    def draw():
        is_drawing.set()
        assert has_swapped.wait(PATIENCE)

    before = list(warnings.filters)
    with ThreadPoolExecutor(1) as pool:
        drawing = pool.submit(draw)
        assert is_drawing.wait(PATIENCE)
        with warnings.catch_warnings():
            has_swapped.set()
            drawing.result()
    assert warnings.filters == before


def test_silencing_the_font_warning_holds_for_one_thread(monkeypatch):
    monkeypatch.setattr("everyarm.plots.fonts.font_warning", lambda text: "No installed font has that")
    draw = styled(Figure)
    with pytest.warns(MissingFontWarning) as caught, without_font_warnings(), ThreadPoolExecutor(1) as pool:
        draw()
        assert not caught.list
        pool.submit(draw).result()
