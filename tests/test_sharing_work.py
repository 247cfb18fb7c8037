"""The second process and the second thread, with which a report is made sooner."""

import os
from threading import Event

import numpy as np
import pytest
from helpers import blank, simulated
from matplotlib.figure import Figure

import everyarm as ea
from everyarm.core.progress import checkpoint
from everyarm.plots.forest import Forest, Row
from everyarm.plots.saving import files_of
from everyarm.plots.study_forest import by_study
from everyarm.plots.treatments import network
from everyarm.reports.meanwhile import meanwhile
from everyarm.reports.second_process import Job, with_second_process


def test_a_second_process_makes_the_same_files_and_its_death_loses_nothing():
    fit, here = ea.nma(simulated()), os.getpid()
    with with_second_process():
        jobs = [
            Job(lambda *given: (os.getpid(), files_of(*given)), fit.plot_funnel(), ["svg", "png"]),
            Job(lambda: "done here" if os.getpid() == here else os._exit(1)),
        ]
        expected = files_of(fit.plot_funnel(), ["svg", "png"])
        (process, files), second = (job.result() for job in jobs)
        assert process != here and files == expected
        assert (second, Job(os.getpid).result()) == ("done here", here)


def test_work_on_a_second_thread_stops_when_the_first_is_interrupted():
    started = Event()

    def endless():
        while True:
            started.set()
            checkpoint()

    with pytest.raises(KeyboardInterrupt), meanwhile(endless):
        started.wait()
        raise KeyboardInterrupt


def test_a_figure_that_cannot_be_saved_is_explained_and_the_rest_are_numbered_without_it(tmp_path, monkeypatch):
    def all_but_the_network(page, formats):
        return 1 / 0 if getattr(page, "axes", None) and not page.axes[0].axison else files_of(page, formats)

    monkeypatch.setattr("everyarm.plots.saving.rendered", blank)
    monkeypatch.setattr("everyarm.reports.document.figures.files_of", all_but_the_network)
    report = ea.report(ea.nma(simulated()), out=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert report.failed == ["figure network"]
    assert "The network of treatments: not included" in page and "Figure 1. Odds ratios against" in page


@pytest.mark.usefixtures("short_runs")
@pytest.mark.parametrize(("options", "times"), [({}, 1), ({"subgroup": "region"}, 2)])
def test_a_figure_that_was_drawn_ahead_is_taken_only_if_it_is_the_one_wanted(options, times, tmp_path, monkeypatch):
    drawn = []

    def in_brief(draw, look):
        drawn.append(draw.func)
        return Forest([Row(str(draw.args[-1]), 1, 0.5, 2)], "") if draw.func is by_study else Figure((1, 1))

    monkeypatch.setattr("everyarm.reports.document.figures.made", in_brief)
    arms = simulated()
    arms["region"] = np.where(arms.study.str[1:].astype(int) % 2, "east", "west")
    ea.analyze(arms, out=tmp_path, draws=50, **options)
    assert (drawn.count(network), drawn.count(by_study)) == (1, times)
    assert f">{options.get('subgroup')}<" in (tmp_path / "figures/studies.svg").read_text(encoding="utf-8")
