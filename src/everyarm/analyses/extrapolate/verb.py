"""`extrapolate`: survival beyond the data, for an economic model."""

from collections.abc import Sequence
from typing import Any

from everyarm.analyses.extrapolate.fitting import fit_extrapolation
from everyarm.analyses.extrapolate.result import Extrapolation
from everyarm.analyses.extrapolate.spec import ExtrapolationSpec
from everyarm.analyses.verbs import data_and_spec, keywords_of
from everyarm.core.progress import Callback, watching
from everyarm.core.spec import with_keywords
from everyarm.readers.joining import Input


@with_keywords(keywords_of(ExtrapolationSpec).values())
def extrapolate(data: Input | Sequence[Input], *, progress: Callback | None = None, **options: Any) -> Extrapolation:
    """Fit the standard survival curves and splines to each arm, and carry them beyond the data.

    Args:
        data: A file's path, a pandas, polars or Arrow table, what `read` returns, or a list of these to join.
        progress: A function to call with the `Progress` of long work. It cancels the work by raising an exception.
        **options

    Returns:
        An `Extrapolation`, which holds none of the patients' rows.

    Example:
        >>> ea.extrapolate("example:simulated-survival", family="weibull", until=120).rmst()["family"][0]
        'weibull'
    """
    with watching(progress):
        return fit_extrapolation(*data_and_spec(data, options, ExtrapolationSpec))
