"""Evidence synthesis from multi-arm trials and single-arm studies."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from everyarm.core.version import __version__

if TYPE_CHECKING:
    from everyarm.analyses.adjust.network.result import NetworkAdjustment
    from everyarm.analyses.adjust.result import Adjustment
    from everyarm.analyses.adjust.verb import adjust
    from everyarm.analyses.bayes.fit import BayesianFit
    from everyarm.analyses.bayes.hazards.fit import HazardsFit
    from everyarm.analyses.bayes.verb import bayes
    from everyarm.analyses.borrow.compared import MethodsCompared
    from everyarm.analyses.borrow.fit import BorrowingFit
    from everyarm.analyses.borrow.verb import borrow
    from everyarm.analyses.extrapolate.result import Extrapolation
    from everyarm.analyses.extrapolate.verb import extrapolate
    from everyarm.analyses.historical.result import HistoricalPrior
    from everyarm.analyses.historical.verb import historical
    from everyarm.analyses.nma.fit import FrequentistFit
    from everyarm.analyses.nma.verb import nma
    from everyarm.analyses.reconstruct.result import Reconstruction
    from everyarm.analyses.reconstruct.verb import reconstruct
    from everyarm.analyses.tipping.points import TippingPoints
    from everyarm.analyses.tipping.verb import tipping
    from everyarm.core.errors import InputError
    from everyarm.core.progress import Cancelled, Progress, watching
    from everyarm.data.dataset import Data
    from everyarm.readers.reading import example, read
    from everyarm.reports.report import Report
    from everyarm.reports.verbs import analyze, report
    from everyarm.results.fit import Fit
    from everyarm.simulation.result import Simulated
    from everyarm.simulation.study import simulate
    from everyarm.storage.loading import load

# Loaded on first use, so that a command pays only for the libraries that it needs.
_HOMES = {
    "Adjustment": "analyses.adjust.result",
    "NetworkAdjustment": "analyses.adjust.network.result",
    "BayesianFit": "analyses.bayes.fit",
    "BorrowingFit": "analyses.borrow.fit",
    "Cancelled": "core.progress",
    "Data": "data.dataset",
    "Extrapolation": "analyses.extrapolate.result",
    "Fit": "results.fit",
    "FrequentistFit": "analyses.nma.fit",
    "HazardsFit": "analyses.bayes.hazards.fit",
    "HistoricalPrior": "analyses.historical.result",
    "InputError": "core.errors",
    "MethodsCompared": "analyses.borrow.compared",
    "Progress": "core.progress",
    "Reconstruction": "analyses.reconstruct.result",
    "Report": "reports.report",
    "Simulated": "simulation.result",
    "TippingPoints": "analyses.tipping.points",
    "adjust": "analyses.adjust.verb",
    "analyze": "reports.verbs",
    "bayes": "analyses.bayes.verb",
    "borrow": "analyses.borrow.verb",
    "example": "readers.reading",
    "extrapolate": "analyses.extrapolate.verb",
    "historical": "analyses.historical.verb",
    "load": "storage.loading",
    "nma": "analyses.nma.verb",
    "read": "readers.reading",
    "reconstruct": "analyses.reconstruct.verb",
    "report": "reports.verbs",
    "simulate": "simulation.study",
    "tipping": "analyses.tipping.verb",
    "watching": "core.progress",
}

__all__ = [
    "Adjustment",
    "BayesianFit",
    "BorrowingFit",
    "Cancelled",
    "Data",
    "Extrapolation",
    "Fit",
    "FrequentistFit",
    "HazardsFit",
    "HistoricalPrior",
    "InputError",
    "MethodsCompared",
    "NetworkAdjustment",
    "Progress",
    "Reconstruction",
    "Report",
    "Simulated",
    "TippingPoints",
    "__version__",
    "adjust",
    "analyze",
    "bayes",
    "borrow",
    "example",
    "extrapolate",
    "historical",
    "load",
    "nma",
    "read",
    "reconstruct",
    "report",
    "simulate",
    "tipping",
    "watching",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'everyarm' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"everyarm.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
