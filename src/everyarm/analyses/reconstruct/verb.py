"""`reconstruct`: patients from the points of published survival curves."""

from typing import Any

from everyarm.analyses.reconstruct.fitting import reconstruct_arm
from everyarm.analyses.reconstruct.notes import notes_of_absent
from everyarm.analyses.reconstruct.result import Reconstruction
from everyarm.analyses.reconstruct.spec import ReconstructSpec
from everyarm.core.errors import Problems, refuse_any
from everyarm.core.progress import checkpoint
from everyarm.core.spec import checked, options_of, with_keywords
from everyarm.readers.curves.reading import Sources, read_curves


@with_keywords(options_of(ReconstructSpec).values())
def reconstruct(
    points: Sources, at_risk: Sources | None = None, totals: Sources | None = None, **options: Any
) -> Reconstruction:
    """Turn digitised Kaplan-Meier curves, numbers at risk and total events into patients' times.

    Args:
        points: A file's path or a pandas, polars or Arrow table; a list of these; or a dictionary of them by treatment.
            A workbook may hold the numbers at risk and the totals too.
        at_risk: The numbers at risk, in the same ways.
        totals: A table of each arm's `events`, and perhaps its size `n`, in place of those options.
        **options

    Returns:
        A `Reconstruction`, with the `patients`, their `misses` and a `plot`.

    Example:
        >>> from pandas import DataFrame
        >>> points = DataFrame({"time": [0, 2, 5, 8], "survival": [1, 0.75, 0.5, 0.5]})
        >>> ea.reconstruct(points, n=4, events=2).patients()["time"].tolist()[:2]
        [2.0, 5.0]
    """
    spec = ReconstructSpec.taking(checked(options, options_of(ReconstructSpec)))
    read = read_curves({"points": points, "at_risk": at_risk, "totals": totals}, spec)
    arms, notes, problems = [], list(read.notes), Problems()
    for curve in read.curves:
        checkpoint()
        with problems.gathered():
            arm, own = reconstruct_arm(curve, spec.falls)
            arms.append(arm)
            notes += own
    refuse_any(problems)
    return Reconstruction(
        arms=tuple(arms),
        default_study=read.default_study,
        notes=(*notes, *notes_of_absent(arms)),
        time_headers=read.time_headers,
    )
