import gc
import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

# Before numpy is loaded. Our matrices are small, and BLAS's spare threads spin on the cores that other tests need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pytest
from helpers import blank, only_as_svg
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.backends.backend_svg import RendererSVG
from sharing import shared, shared_average, shared_chains, shared_sizes

from everyarm.analyses.adjust.network import fitting as network
from everyarm.analyses.borrow.prediction import first_pass
from everyarm.analyses.nma import exact
from everyarm.cli.process import OBJECTS_BETWEEN_COLLECTIONS
from everyarm.engines.sampler import running

gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)  # as the command does: frequent scans take a tenth of the time
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or else every run of the command compiles the package again

# A worker takes the next whole file. In a new checkout one compiles the sampler, while the other has files that do
# not need it. Then come the longest, so that none is left to the end.
WITHOUT_THE_SAMPLER = "files", "kernel_cache", "layouts", "columns", "conversions"
LONGEST = "app", "docs", "simulation", "page", "nothing_ignored", "plots", "report", "prediction", "structure"


def pytest_collection_modifyitems(items):
    places = {f"test_{name}.py": place for place, name in enumerate(["jags_export", *WITHOUT_THE_SAMPLER, *LONGEST])}
    items.sort(key=lambda item: places.get(item.path.name, len(places)))


@pytest.fixture
def short_runs(monkeypatch):
    """For tests of whether a number changes, which does not depend on its accuracy."""
    monkeypatch.setattr("everyarm.engines.sampler.running.shortfall_of", lambda *state: 0)
    for name, few in {"WEIGHTS": (0.0, 1.0), "BIASES": np.array([-1.0, 0, 1]), "STRETCHES": (1.0, 2.0)}.items():
        monkeypatch.setattr(f"everyarm.analyses.tipping.refits.{name}", few)


@pytest.fixture(scope="module")
def shared_work():
    """For a file that repeats fits or figures. Not for tests that a fit repeats, of progress or of fonts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "run_chains", shared_chains(running.run_chains))
        patch.setattr(exact, "average_mixed_model", shared_average(exact.average_mixed_model))
        patch.setattr(network, "fit_network", shared(network.fit_network))
        for name in "at_the_mode", "levels_of", "median_sd_of", "excess_conflict":
            patch.setattr(first_pass, name, shared(getattr(first_pass, name)))
        for kind in RendererAgg, RendererSVG:
            patch.setattr(kind, "get_text_width_height_descent", shared_sizes(kind.get_text_width_height_descent))
        yield


@pytest.fixture
def blank_figures(monkeypatch):
    """A report's figures are built, and their files are blank. For data like those that another test draws."""
    monkeypatch.setattr("everyarm.plots.saving.rendered", blank)


@pytest.fixture
def blank_pngs(monkeypatch):
    """A report's figures are really drawn, but only as SVG."""
    monkeypatch.setattr("everyarm.plots.saving.rendered", only_as_svg)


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
