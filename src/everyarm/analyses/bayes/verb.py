"""`bayes`: Bayesian network meta-analysis."""

from collections.abc import Sequence
from typing import Any

from everyarm.analyses.bayes.fitting import fit_any_bayes
from everyarm.analyses.bayes.spec import BayesSpec
from everyarm.analyses.verbs import data_and_spec, keywords_of
from everyarm.core.progress import Callback, watching
from everyarm.core.spec import with_keywords
from everyarm.readers.joining import Input


@with_keywords(keywords_of(BayesSpec).values())
def bayes(data: Input | Sequence[Input], *, progress: Callback | None = None, **options: Any) -> Any:
    """Bayesian network meta-analysis of the randomised trials, as in NICE's Technical Support Documents 2 to 5.

    Args:
        data: A file's path, a pandas, polars or Arrow table, what `read` returns, or a list of these to join.
        progress: A function to call with the `Progress` of long work. It cancels the work by raising an exception.
        **options

    Returns:
        A `BayesianFit`, or for patients' times a `HazardsFit`. Its methods give tables, checks, plots, and draws for an
        economic model.

    Example:
        >>> fit = ea.bayes("example:antiplatelet", prior={"tau": "half-normal(0.5)"})
        >>> fit.converged, fit.model["prior_distributions"]["tau"]
        (True, 'half-normal(0.5)')
    """
    with watching(progress):
        return fit_any_bayes(*data_and_spec(data, options, BayesSpec))
