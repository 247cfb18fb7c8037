"""The measures that each kind of outcome allows."""

from collections.abc import Collection

from everyarm.core.errors import each_of, refusal
from everyarm.data.populations import OutcomeKind
from everyarm.families.measures import HR, IRR, MD, OR, RD, RMST, RR, Measure

MEASURES: dict[OutcomeKind, tuple[Measure, ...]] = {
    "binary": (OR, RR, RD),
    "continuous": (MD,),
    "count": (IRR,),
    "survival": (HR, RMST),
}
BY_NAME = {one.name: (kind, one) for kind, measures in MEASURES.items() for one in measures}


def kind_measured_by(name: str, possible: Collection[OutcomeKind]) -> OutcomeKind:
    if name.upper() not in BY_NAME:
        others = (one.name for kind in possible or MEASURES for one in MEASURES[kind])
        raise refusal(f'`adjust` has no measure "{name}"', "Choose another.", each_of("measure", others))
    return BY_NAME[name.upper()][0]


def measure_of(kind: OutcomeKind, name: str | None) -> Measure:
    """The `name` is one that the kind of outcome was chosen by."""
    return MEASURES[kind][0] if name is None else BY_NAME[name.upper()][1]
