import gc
import os

import numpy as np
import pytest

from everyarm.cli import OBJECTS_BETWEEN_COLLECTIONS

gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)  # as the command does: frequent scans take a tenth of the time
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or else every run of the command compiles the package again


@pytest.fixture
def short_runs(monkeypatch):
    """For tests of whether a number changes, which does not depend on its accuracy."""
    monkeypatch.setattr("everyarm.engines.sampler.running._shortfall", lambda *state: 0)
    for name, few in {"WEIGHTS": (0.0, 1.0), "BIASES": np.array([-1.0, 0, 1]), "STRETCHES": (1.0, 2.0)}.items():
        monkeypatch.setattr(f"everyarm.analyses.tipping.refits.{name}", few)
