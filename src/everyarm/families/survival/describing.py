"""Each arm's Kaplan-Meier curve, as tables."""

from everyarm.core.notes import Note
from everyarm.core.round_times import round_times
from everyarm.core.tables import Table, Types, columns_of
from everyarm.data.dataset import Data
from everyarm.families.survival.family import patients_by_study, patients_of
from everyarm.families.survival.horizons import rounded_down
from everyarm.families.survival.kaplan_meier import KaplanMeier
from everyarm.families.survival.proportionality import proportionality_table

MOST_STEPS = 5
TYPES: Types = {
    **dict.fromkeys(("study", "treatment"), "label"),
    **dict.fromkeys(("patients", "events", "at_risk"), "count"),
    **dict.fromkeys(("median", "followed_until", "time"), "number"),
    "survival": "share",
}


def _labels(data: Data, arm: int) -> dict[str, str]:
    return {"study": data.studies[data.study[arm]], "treatment": data.treatments[data.treatment[arm]]}


def _arms(data: Data) -> Table:
    rows = (
        _labels(data, arm)
        | {
            "patients": len(one),
            "events": int(one.event.sum()),
            "median": KaplanMeier.of(one).median,
            "followed_until": rounded_down(one.end),
        }
        for arm, one in patients_of(data).items()
    )
    return Table(
        "Times to the event",
        columns_of(rows),
        TYPES,
        (Note("about_medians", "A median is blank if it was not reached."),),
    )


def _curves(data: Data) -> Table:
    rows = []
    for arms in patients_by_study(data).values():
        times = round_times(max(one.end for one in arms.values()), MOST_STEPS)
        for arm, one in arms.items():
            own = zip(times.tolist(), KaplanMeier.of(one).at(times).tolist(), one.at_risk(times).tolist())
            rows += [_labels(data, arm) | dict(zip(("time", "survival", "at_risk"), row)) for row in own if row[2]]
    return Table("Kaplan-Meier survival", columns_of(rows), TYPES)


def tables_of_times(data: Data) -> dict[str, Table]:
    tables = {"times": _arms(data), "kaplan_meier": _curves(data), "proportional_hazards": proportionality_table(data)}
    return {name: table for name, table in tables.items() if len(table)}
