"""Evidence synthesis from multi-arm trials and single-arm studies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from everyarm.version import __version__

if TYPE_CHECKING:
    from everyarm.bayesian.borrow import borrow
    from everyarm.bayesian.network import bayes
    from everyarm.data.dataset import Data
    from everyarm.data.errors import InputError
    from everyarm.data.examples import example
    from everyarm.data.input.reading import read
    from everyarm.frequentist.analysis import nma
    from everyarm.report.analysis import analyze
    from everyarm.results.fit import Fit
    from everyarm.sensitivity.tipping import tipping
    from everyarm.simulation.study import simulate

# Loaded on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "Data": "data.dataset",
    "Fit": "results.fit",
    "InputError": "data.errors",
    "analyze": "report.analysis",
    "bayes": "bayesian.network",
    "borrow": "bayesian.borrow",
    "example": "data.examples",
    "nma": "frequentist.analysis",
    "read": "data.input.reading",
    "simulate": "simulation.study",
    "tipping": "sensitivity.tipping",
}

__all__ = [
    "Data",
    "Fit",
    "InputError",
    "__version__",
    "analyze",
    "bayes",
    "borrow",
    "example",
    "nma",
    "read",
    "simulate",
    "tipping",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'everyarm' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"everyarm.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
