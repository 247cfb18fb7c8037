"""What a reconstruction missed, and what it had to assume."""

from collections.abc import Iterator, Sequence

from everyarm.analyses.reconstruct.arm import ReconstructedArm
from everyarm.core.arrays import Ints
from everyarm.core.notes import Caution, Note
from everyarm.core.words import counted, in_words, quoted
from everyarm.readers.curves.curve import Curve

NOTABLE_MISS = 0.03  # of survival
LOST = {  # by whether there is a table, and a total
    (True, False): (
        Note,
        "no_total_events",
        "No total of events was given for {}, so the events were counted from the curve, and may be a few out.",
    ),
    (False, True): (
        Caution,
        "no_numbers_at_risk",
        "No numbers at risk were given for {}. The total shows how much censoring there was, but not when, so the "
        "precision of the curve's later part is a guess.",
    ),
    (False, False): (
        Caution,
        "no_censoring",
        "Neither numbers at risk nor a total of events could be used for {}, so nobody is censored before the curve "
        "ends. If any were, there are too many events, and standard errors will be too small.",
    ),
}


def arm_notes(arm: ReconstructedArm, curve: Curve, strays: Ints, end: float) -> Iterator[Note]:
    """`end` is that of the points."""

    def caution(code: str, text: str, advice: str) -> Note:
        return Caution(code, f'For "{arm.name}", {text}.', filter(None, [arm.study]), [arm.treatment]).advising(advice)

    if len(strays):
        lines = in_words(map(str, sorted(curve.points.lines[strays])))
        text = f"{counted(len(strays), 'point')} lay far from the curve and went unused"
        yield caution(
            "stray_points", text, f'See {"line" if len(strays) == 1 else "lines"} {lines} of "{curve.points.file}".'
        )
    if arm.table_misses.any():
        text = (
            f"the points end at time {end:.4g}, so those left are censored there, and later numbers at risk are missed"
        )
        yield caution("at_risk_missed", text, "Read the curve to its end, even if it is flat.")
    elif arm.patients.end > end + 2 * arm.blur:
        text = f"the points end at time {end:.4g} and the table at {arm.patients.end:.4g}, so a flat tail was added"
        yield caution("tail_added", text, "Add a point at the end of the curve.")
    if arm.total_events not in (None, arm.events):
        text = f"the curve does not allow the total of {arm.total_events} events, and {arm.events} were reconstructed"
        yield caution("events_missed", text, "Check the total, which may count events after the curve ends.")
    if (miss := arm.curve_misses.max()) > NOTABLE_MISS:
        when = arm.point_times[arm.curve_misses.argmax()]
        text = f"the reconstructed curve misses a point by {miss:.1%}, at time {when:.4g}"
        yield caution("curve_missed", text, "Look at the plot, and check the points and numbers at risk near there.")


def notes_of_absent(arms: Sequence[ReconstructedArm]) -> Iterator[Note]:
    """What is lost without a table or a total."""
    for lacking, (kind, code, text) in LOST.items():
        if these := [arm for arm in arms if _used(arm) == lacking]:
            studies, treatments = (dict.fromkeys(filter(None, labels)) for labels in zip(*(arm.name for arm in these)))
            yield kind(code, text.format(quoted((str(arm.name) for arm in these), most=6)), studies, treatments)


def _used(arm: ReconstructedArm) -> tuple[bool, bool]:
    """A total that was set aside has its own note, which is enough if there is a table."""
    has_table = len(arm.at_risk) > 1
    return has_table, arm.total_events == arm.events or (has_table and arm.total_events is not None)
