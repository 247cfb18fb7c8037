"""An arm once its curves are fitted: all that later work needs, and none of its patients' rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.data.patients import Patients
from everyarm.engines.parametric.fitting import CurveFit
from everyarm.families.survival.kaplan_meier import KaplanMeier

STEPS = 200
MOST_PERIODS = 12


class Observed(NamedTuple):
    """At even steps from zero to the end of follow-up, so that no patient's time is held."""

    survival: Floats  # Kaplan and Meier's, at each step
    hazard: Floats  # events over time at risk, in each of a few periods

    @classmethod
    def of(cls, patients: Patients) -> Self:
        periods = min(max(math.isqrt(int(patients.event.sum())), 1), MOST_PERIODS)
        ends = np.linspace(0, patients.end, periods + 1)[1:]
        events, exposure = (np.diff(by(ends), prepend=0) for by in (patients.events_by, patients.exposure_by))
        hazard = events / np.where(exposure > 0, exposure, np.nan)
        return cls(KaplanMeier.of(patients).at(np.linspace(0, patients.end, STEPS + 1)), hazard)


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedArm:
    study: str
    treatment: str
    is_randomised: bool
    standing: int  # of its treatment as a reference, from 0 for the likeliest
    patients: int
    events: int
    end: float  # of follow-up
    observed: Observed
    fits: Mapping[str, CurveFit]  # by family

    @property
    def name(self) -> str:
        return f'"{self.treatment}" in "{self.study}"'

    @property
    def labels(self) -> dict[str, str]:
        return {"study": self.study, "treatment": self.treatment}

    @property
    def usable(self) -> dict[str, CurveFit]:
        return {family: fit for family, fit in self.fits.items() if not fit.problem}
