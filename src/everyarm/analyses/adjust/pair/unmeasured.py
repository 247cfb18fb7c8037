"""How much an unanchored comparison could owe to something that was not measured."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from everyarm.analyses.adjust.pair.balance import imbalances
from everyarm.analyses.adjust.pair.methods import Method
from everyarm.core.arrays import Flags, Floats
from everyarm.core.formats import number, number_beside
from everyarm.core.notes import Note
from everyarm.core.summaries import Summary, side_of
from everyarm.core.tables import ColumnType, Table, Types
from everyarm.core.words import quoted
from everyarm.data.patients import Patients
from everyarm.engines.adjusting.contrasts import Contrast
from everyarm.families.measures import HR, IRR, MD, OR, RD, RR
from everyarm.families.survival.kaplan_meier import KaplanMeier

GAPS = np.array([0.1, 0.2, 0.3, 0.5, 1.0])
LABELS: Types = {"covariate": "label", "unit": "label"}
TYPICAL_GAP = 0.5
RARE = 0.15  # a risk under which odds and hazard ratios pass for risk ratios (VanderWeele and Ding 2017)
LOG_RATIO_IN_AN_SD = 0.91  # from the same paper


def e_value(log_ratio: float) -> float:
    ratio = np.exp(min(abs(log_ratio), 100))
    return float(ratio + np.sqrt(ratio * (ratio - 1)))


@dataclass(frozen=True, eq=False)
class Unmeasured:
    """To first order, a factor biases the result by its strength for each SD, times its gap in SDs."""

    method: Method
    effect: Summary

    @property
    def is_clear(self) -> bool:
        return side_of(float(self.effect.lower), float(self.effect.upper)) != "includes"

    @property
    def _change(self) -> str:
        return "reach" if self.is_clear else "exclude"

    @property
    def nearest_limit(self) -> float:
        """To no effect."""
        return min(float(self.effect.lower), float(self.effect.upper), key=abs)

    @property
    def _of_strengths(self) -> ColumnType:
        return "ratio" if self.method.contrast.measure.is_ratio else "estimate"

    @cached_property
    def _units(self) -> Floats:
        """Of each covariate, in its SDs: one, or the step from lacking it to having it."""
        pair = self.method.pair
        return np.where(pair.studies.is_binary, 1 / pair.covariates.std(axis=0), 1)

    @cached_property
    def strengths(self) -> Floats:
        """How far the result would move with one unit more of each covariate, and no more of the others."""
        covariates, contrast = self.method.pair.covariates, self.method.contrast
        influence = contrast.linearised(np.ones(len(contrast.time))).influence[: len(covariates)]
        standard = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)
        return np.linalg.lstsq(standard, len(covariates) * influence)[0] * self._units

    @cached_property
    def gaps(self) -> Floats:
        return imbalances(self.method.pair, self.method.target_means) / self._units

    @cached_property
    def is_enough(self) -> Flags:
        return np.abs(self.strengths * self.gaps) >= abs(self.nearest_limit)

    @cached_property
    def as_risk_ratio(self) -> tuple[Floats, str]:
        """The logs of the estimate and its nearest limit as risk ratios, and how they were made so."""
        contrast, effects = self.method.contrast, np.array([self.effect.estimate, self.nearest_limit])
        measure, published = contrast.measure, self.method.pair.published[0]
        risk = published.times.event.mean() if published.times else published.events / published.n
        is_rare = max(risk, contrast.outcome[contrast.arms[0]].mean()) < RARE
        if measure in (RR, IRR) or (measure in (OR, HR) and is_rare):
            return effects, "" if measure == RR else f"The {measure.noun} is taken as a risk ratio."
        if measure == OR:
            return effects / 2, "The outcome is common, so the odds ratio's square root is taken as the risk ratio."
        if measure == HR:
            root = np.exp(effects / 2)
            text = "The outcome is common, so the hazard ratio is first converted to a risk ratio."
            return np.log((1 - 0.5**root) / (1 - 0.5 ** (1 / root))), text
        if measure == RD:
            risks = np.maximum([risk, *(risk + effects)], 0.5 / published.n)
            return np.log(risks[1:] / risks[0]), "The difference is converted to a risk ratio at the comparator's risk."
        sd = contrast.outcome.std() if measure == MD else _sd_of_times(contrast)
        return LOG_RATIO_IN_AN_SD * effects / sd, "The difference is standardised, and converted to a risk ratio."

    @property
    def e_values(self) -> tuple[float, float]:
        estimate, limit = map(e_value, self.as_risk_ratio[0])
        return estimate, limit if self.is_clear else 1.0

    def _tipping(self) -> Table:
        strengths = {"to_change_conclusion": self.nearest_limit, "to_cancel": float(self.effect.estimate)}
        about = Note(
            "about_tipping",
            f"A gap is how far the factor's mean differs between the studies after adjustment, in SDs. A strength is "
            f"the {self.method.contrast.measure.noun} for one SD, in either direction. For a factor that patients "
            "have or lack, the gap is a difference in proportions, and the strength is that of having it.",
        )
        return Table(
            "Tipping point: the strength that an unmeasured factor would need",
            {"gap": GAPS} | {name: abs(bias) / GAPS for name, bias in strengths.items()},
            {"gap": "number", **dict.fromkeys(strengths, self._of_strengths)},
            (about,),
            headers={
                "to_change_conclusion": f"For the interval to {self._change} no effect",
                "to_cancel": "To cancel the estimate",
            },
        )

    def _measured(self) -> Table:
        studies = self.method.pair.studies
        labels = {"covariate": studies.covariates, "unit": np.where(studies.is_binary, "yes or no", "SD").tolist()}
        effects = {"strength": self.strengths, "bias": self.strengths * self.gaps}
        return Table(
            "The measured covariates, on the same scales",
            {**labels, "gap": self.gaps, **effects, "is_enough": self.is_enough},
            {**LABELS, "gap": "number", "is_enough": "flag", **dict.fromkeys(effects, self._of_strengths)},
            (Note("about_measured", "The bias is roughly each one's part in the change that adjustment made."),),
            headers={"is_enough": "Another like it could change the conclusion"},
        )

    def _e_values(self) -> Table:
        about = (
            "An E-value is the least risk ratio that an unmeasured factor would need, both with the study and with the "
            f"outcome, to explain the result away. {self.as_risk_ratio[1]}"
        )
        return Table(
            "E-values",
            {"of": ["estimate", "interval"], "e_value": self.e_values},
            {"of": "label", "e_value": "number"},
            (Note("about_e_values", about.strip()),),
            headers={"e_value": "E-value"},
        )

    def tables(self) -> dict[str, Table]:
        return {"tipping": self._tipping(), "measured": self._measured(), "e_values": self._e_values()}

    def _in_words(self, strength: float) -> str:
        measure = self.method.contrast.measure
        size = number_beside(float(np.exp(min(strength, 100))), 1) if measure.is_ratio else number(strength)
        return f"{'an' if measure == OR else 'a'} {measure.noun} of {size}"

    def _about_tipping(self) -> str:
        gap, strength = f"differed between the studies by {TYPICAL_GAP:g} SD", abs(self.nearest_limit) / TYPICAL_GAP
        if self.method.contrast.measure == RD and strength > 0.5:  # no risk has a greater SD
            return f"No unmeasured factor that {gap} could make the interval {self._change} no effect."
        inverse = "its inverse" if self.method.contrast.measure.is_ratio else "its negative"
        return (
            f"The interval would {self._change} no effect if an unmeasured factor {gap}, and each SD of it had "
            f"{self._in_words(strength)}, or {inverse}."
        )

    def _about_measured(self) -> str:
        studies, most = self.method.pair.studies, int(np.abs(self.strengths * self.gaps).argmax())
        gap, unit = f"{abs(self.gaps[most]):.2f} SD", "each SD"
        if studies.is_binary[most]:
            gap, unit = f"{100 * abs(self.gaps[most]):.0f} percentage points", "having it"
        like = "No further factor like one of them would be enough."
        if self.is_enough.any():
            like = (
                f"Another factor like {quoted(np.array(studies.covariates)[self.is_enough], 'or', 4)} would be enough."
            )
        return (
            f'Of the measured ones, "{studies.covariates[most]}" mattered most: it differed by {gap}, with '
            f"{self._in_words(self.strengths[most])} for {unit}. {like}"
        )

    def findings(self) -> list[str]:
        estimate, limit = self.e_values
        ending = "." if self.is_clear else ", which includes no effect."
        return [
            f"{self._about_tipping()} {self._about_measured()}",
            f"The E-value is {estimate:.2f} for the estimate, and {limit:.2f} for the interval{ending}",
        ]


def _sd_of_times(contrast: Contrast) -> float:
    """Up to the horizon, under the patients' Kaplan-Meier curve."""
    assert contrast.measure.horizon is not None
    curve = KaplanMeier.of(Patients.of(contrast.time, contrast.outcome))
    times, shares = (
        np.minimum(np.r_[curve.time, np.inf], contrast.measure.horizon),
        -np.diff(np.r_[1, curve.survival, 0]),
    )
    return float(np.sqrt(shares @ (times - shares @ times) ** 2))
