"""`tipping`: where a conclusion changes."""

from collections.abc import Sequence
from typing import Any

from everyarm.analyses.tipping.points import TippingPoints
from everyarm.analyses.tipping.refits import find_tipping_points
from everyarm.analyses.tipping.spec import TippingSpec
from everyarm.analyses.verbs import data_and_spec, keywords_of
from everyarm.core.progress import Callback, watching
from everyarm.core.spec import with_keywords
from everyarm.readers.joining import Input


@with_keywords(keywords_of(TippingSpec).values())
def tipping(data: Input | Sequence[Input], *, progress: Callback | None = None, **options: Any) -> TippingPoints:
    """Find how much weight, bias or omission of the single-arm studies would change each conclusion.

    Args:
        data: A file's path, a pandas, polars or Arrow table, what `read` returns, or a list of these to join.
        progress: A function to call with the `Progress` of long work. It cancels the work by raising an exception.
        **options

    Returns:
        `TippingPoints`, whose `conclusions` are sentences.

    Example:
        >>> [finding.range for finding in ea.tipping("example:spondylitis", threshold=2).findings]
        ['weight', 'omitted', 'bias', 'prior', 'prior', 'prior']
    """
    with watching(progress):
        return find_tipping_points(*data_and_spec(data, options, TippingSpec))
