"""`historical`: one treatment's studies pooled, and a prior for a new trial."""

from collections.abc import Sequence
from typing import Any

from everyarm.analyses.historical.pooling import fit_historical
from everyarm.analyses.historical.result import HistoricalPrior
from everyarm.analyses.historical.spec import HistoricalSpec
from everyarm.analyses.verbs import data_and_spec, keywords_of
from everyarm.core.progress import Callback, watching
from everyarm.core.spec import with_keywords
from everyarm.readers.joining import Input


@with_keywords(keywords_of(HistoricalSpec).values())
def historical(data: Input | Sequence[Input], *, progress: Callback | None = None, **options: Any) -> HistoricalPrior:
    """Pool one treatment's single-arm studies, and make of them a robust prior for its arm in a new trial.

    Args:
        data: A file's path, a pandas, polars or Arrow table, what `read` returns, or a list of these to join.
        progress: A function to call with the `Progress` of long work. It cancels the work by raising an exception.
        **options

    Returns:
        A `HistoricalPrior`, whose `design` gives a new trial's type I error and power.

    Example:
        >>> prior = ea.historical("example:spondylitis", prior={"tau": "half-normal(1)", "mean": "normal(0, 2)"})
        >>> prior.treatment, round(prior.predictive.upper, 2)
        ('Placebo', 0.47)
    """
    with watching(progress):
        return fit_historical(*data_and_spec(data, options, HistoricalSpec))
