import gc
import io
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import numpy as np
import pytest
from PIL import Image
from sharing import shared, shared_chains

from everyarm.analyses.borrow.prediction import first_pass
from everyarm.cli import OBJECTS_BETWEEN_COLLECTIONS
from everyarm.engines.sampler import running
from everyarm.plots.style import rendered

gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)  # as the command does: frequent scans take a tenth of the time
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or else every run of the command compiles the package again


@pytest.fixture
def short_runs(monkeypatch):
    """For tests of whether a number changes, which does not depend on its accuracy."""
    monkeypatch.setattr("everyarm.engines.sampler.running._shortfall", lambda *state: 0)
    for name, few in {"WEIGHTS": (0.0, 1.0), "BIASES": np.array([-1.0, 0, 1]), "STRETCHES": (1.0, 2.0)}.items():
        monkeypatch.setattr(f"everyarm.analyses.tipping.refits.{name}", few)


@pytest.fixture(scope="module")
def shared_work():
    """For a file that fits the same models again and again. Not for tests that a fit repeats, or of its progress."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "run_chains", shared_chains(running.run_chains))
        for name in "at_the_mode", "levels_of", "median_sd_of", "excess_conflict":
            patch.setattr(first_pass, name, shared(getattr(first_pass, name)))
        yield


def blank(figure, kind):
    if kind == "svg":
        return b'<svg xmlns="http://www.w3.org/2000/svg"/>'
    Image.new("1", (1, 1)).save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


@pytest.fixture
def blank_figures(monkeypatch):
    """A report's figures are built, and their files are blank. For data like those that another test draws."""
    monkeypatch.setattr("everyarm.reports.document.figures.rendered", blank)


@pytest.fixture
def blank_pngs(monkeypatch):
    """A report's figures are really drawn, but only as SVG."""
    monkeypatch.setattr(
        "everyarm.reports.document.figures.rendered",
        lambda figure, kind: (blank if kind == "png" else rendered)(figure, kind),
    )


class Pickling(ThreadPoolExecutor):
    def submit(self, *call):
        return super().submit(*pickle.loads(pickle.dumps(call)))  # as a worker would get it


@pytest.fixture
def no_workers(monkeypatch):
    """A simulation runs on a thread, since each new process takes seconds to load the sampler."""

    @contextmanager
    def on_a_thread(scheduler, workers):
        with Pickling(1) as pool:
            yield pool, 1

    monkeypatch.setattr("everyarm.simulation.study.executor_for", on_a_thread)


@pytest.fixture
def no_threads(monkeypatch):
    """Chains run in turn, which gives the same draws. For many short fits, threads cost more than they save."""
    monkeypatch.setattr(running, "ThreadPoolExecutor", lambda threads: nullcontext())
