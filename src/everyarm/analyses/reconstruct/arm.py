"""One arm's reconstructed patients, beside what the paper showed."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from everyarm.core.arrays import Floats, Ints
from everyarm.data.patients import Patients
from everyarm.families.survival.kaplan_meier import KaplanMeier
from everyarm.readers.curves.curve import Name


@dataclass(frozen=True, eq=False, kw_only=True)
class ReconstructedArm:
    study: str
    treatment: str
    patients: Patients
    point_times: Floats  # as they were read, but for strays
    point_survival: Floats
    blur: float  # how far a point's time may be out
    table_times: Floats  # only 0, if there is no table
    at_risk: Ints
    total_events: int | None

    @property
    def name(self) -> Name:
        return Name(self.study, self.treatment)

    @property
    def events(self) -> int:
        return int(self.patients.event.sum())

    @cached_property
    def curve(self) -> KaplanMeier:
        return KaplanMeier.of(self.patients)

    @cached_property
    def curve_misses(self) -> Floats:
        """How far each point is above or below the reconstructed curve, which includes its vertical lines."""
        low, high = self.curve.at(self.point_times + self.blur), self.curve.before(self.point_times - self.blur)
        return np.abs(self.point_survival - self.point_survival.clip(low, high))

    @property
    def table_misses(self) -> Ints:
        return self.patients.at_risk(self.table_times) - self.at_risk

    def misses(self) -> dict[str, Any]:
        return {
            "n": len(self.patients),
            "events": self.events,
            "median": self.curve.median,
            "mean_curve_miss": float(self.curve_misses.mean()),
            "worst_curve_miss": float(self.curve_misses.max()),
            "at_risk_miss": float(np.abs(self.table_misses).max()) if len(self.at_risk) > 1 else np.nan,
            "events_miss": np.nan if self.total_events is None else float(self.events - self.total_events),
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "study": self.study or None,
            "treatment": self.treatment,
            **self.misses(),
            "total_events": self.total_events,
            "at_risk": {"time": self.table_times, "at_risk": self.at_risk},
            "points": {"time": self.point_times, "survival": self.point_survival, "blur": self.blur},
            "patients": {"time": self.patients.time, "event": self.patients.event.astype(int)},
        }

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        return cls(
            study=record["study"] or "",
            treatment=record["treatment"],
            patients=Patients.of(record["patients"]["time"], record["patients"]["event"], is_reconstructed=True),
            point_times=np.array(record["points"]["time"], dtype=float),
            point_survival=np.array(record["points"]["survival"], dtype=float),
            blur=record["points"]["blur"],
            table_times=np.array(record["at_risk"]["time"], dtype=float),
            at_risk=np.array(record["at_risk"]["at_risk"], dtype=int),
            total_events=record["total_events"],
        )
