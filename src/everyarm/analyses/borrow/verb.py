"""`borrow`: randomised trials together with single-arm studies, by one method or by all."""

from collections.abc import Sequence
from typing import Any

from everyarm.analyses.borrow.all_methods import fit_all_methods
from everyarm.analyses.borrow.fitting import fit_borrowing
from everyarm.analyses.borrow.spec import BorrowSpec, OneMethodSpec
from everyarm.analyses.verbs import data_and_spec, keywords_of
from everyarm.core.progress import Callback, watching
from everyarm.core.spec import with_keywords
from everyarm.readers.joining import Input


@with_keywords(keywords_of(BorrowSpec).values())
def borrow(data: Input | Sequence[Input], *, progress: Callback | None = None, **options: Any) -> Any:
    """Combine randomised trials with single-arm studies, by robust baseline prediction or a method of Singh et al.

    Args:
        data: A file's path, a pandas, polars or Arrow table, what `read` returns, or a list of these to join.
        progress: A function to call with the `Progress` of long work. It cancels the work by raising an exception.
        **options

    Returns:
        A `BorrowingFit`, which prints beside the result of the trials alone; or with the method "all", a
        `MethodsCompared`.

    Example:
        >>> fit = ea.borrow("example:spondylitis")
        >>> len(fit.data.studies), len(fit.rct_only().data.studies)
        (9, 1)
    """
    with watching(progress):
        source, spec = data_and_spec(data, options, BorrowSpec)
        if spec.method == "all":
            return fit_all_methods(source, spec)
        return fit_borrowing(source, OneMethodSpec.taking(vars(spec)))
