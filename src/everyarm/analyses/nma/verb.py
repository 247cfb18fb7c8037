"""`nma`: frequentist network meta-analysis."""

from collections.abc import Sequence
from typing import Any

from everyarm.analyses.nma.fit import FrequentistFit, fit_nma
from everyarm.analyses.nma.spec import NmaSpec
from everyarm.analyses.verbs import data_and_spec, keywords_of
from everyarm.core.progress import Callback, watching
from everyarm.core.spec import with_keywords
from everyarm.readers.joining import Input


@with_keywords(keywords_of(NmaSpec).values())
def nma(data: Input | Sequence[Input], *, progress: Callback | None = None, **options: Any) -> FrequentistFit:
    """Frequentist network meta-analysis of the randomised trials.

    Args:
        data: A file's path, a pandas, polars or Arrow table, what `read` returns, or a list of these to join.
        progress: A function to call with the `Progress` of long work. It cancels the work by raising an exception.
        **options

    Returns:
        A `FrequentistFit`. Its methods give tables, checks and plots.

    Example:
        >>> fit = ea.nma("example:antiplatelet", measure="RR", exclude=["Trial 6"])
        >>> fit.measure.name, len(fit.data.studies)
        ('RR', 30)
    """
    with watching(progress):
        return fit_nma(*data_and_spec(data, options, NmaSpec))
