"""How much an unanchored comparison could owe to something that was not measured."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from everyarm.analyses.adjust.pair.balance import imbalances
from everyarm.analyses.adjust.pair.methods import Method
from everyarm.core.arrays import Floats
from everyarm.core.formats import number, number_beside
from everyarm.core.notes import Note
from everyarm.core.summaries import Summary, side_of
from everyarm.core.tables import ColumnType, Table
from everyarm.core.words import quoted
from everyarm.data.patients import Patients
from everyarm.engines.adjusting.contrasts import Contrast
from everyarm.families.measures import HR, IRR, MD, OR, RD, RR
from everyarm.families.survival.kaplan_meier import KaplanMeier

GAPS = np.array([0.1, 0.2, 0.3, 0.5, 1.0])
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
    def strengths(self) -> Floats:
        """How far the result would move with one SD more of each covariate, and no more of the others."""
        covariates, contrast = self.method.pair.covariates, self.method.contrast
        influence = contrast.linearised(np.ones(len(contrast.time))).influence[: len(covariates)]
        standard = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)
        return np.linalg.lstsq(standard, len(covariates) * influence)[0]

    @cached_property
    def gaps(self) -> Floats:
        return imbalances(self.method.pair, self.method.shapes.moments(self.method.pair.population)[0])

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
            return np.log(
                (1 - 0.5**root) / (1 - 0.5 ** (1 / root))
            ), "The outcome is common, so the hazard ratio is first converted to a risk ratio."
        if measure == RD:
            risks = np.maximum([risk, *(risk + effects)], 0.5 / published.n)
            return np.log(risks[1:] / risks[0]), "The difference is converted to a risk ratio at the comparator's risk."
        sd = contrast.outcome.std() if measure == MD else _sd_of_times(contrast)
        return LOG_RATIO_IN_AN_SD * effects / sd, "The difference is standardised, and converted to a risk ratio."

    @property
    def e_values(self) -> tuple[float, float]:
        estimate, limit = map(e_value, self.as_risk_ratio[0])
        return estimate, limit if self.is_clear else 1.0

    def tables(self) -> dict[str, Table]:
        measure, strength = self.method.contrast.measure, self._of_strengths
        tipping = Table(
            "Tipping point: the strength that an unmeasured factor would need",
            {
                "gap": GAPS,
                "to_change_conclusion": abs(self.nearest_limit) / GAPS,
                "to_cancel": abs(self.effect.estimate) / GAPS,
            },
            {"gap": "number", "to_change_conclusion": strength, "to_cancel": strength},
            (
                Note(
                    "about_tipping",
                    f"A strength is the {measure.noun} for one SD of the factor, in either direction. The gap is how "
                    "far its mean differs between the studies, in SDs, after adjustment. For a factor that patients "
                    "have or lack, read the gap as a difference in proportions, and the strength as that of having it.",
                ),
            ),
            headers={
                "gap": "Gap, SDs",
                "to_cancel": "To cancel the estimate",
                "to_change_conclusion": f"For the interval to {self._change} no effect",
            },
        )
        biases = self.strengths * self.gaps
        measured = Table(
            "The measured covariates, on the same scales",
            {
                "covariate": self.method.pair.studies.covariates,
                "gap": self.gaps,
                "strength": self.strengths,
                "bias": biases,
                "is_enough": np.abs(biases) >= abs(self.nearest_limit),
            },
            {"covariate": "label", "gap": "number", "strength": strength, "bias": strength, "is_enough": "flag"},
            (
                Note(
                    "about_measured",
                    "The bias is roughly what leaving the covariate out would have done to the result.",
                ),
            ),
            headers={"gap": "Gap, SDs", "is_enough": "Another like it could change the conclusion"},
        )
        about = (
            "An E-value is the least risk ratio that an unmeasured factor would need, both with the study and with the "
            f"outcome, to explain the result away. {self.as_risk_ratio[1]}"
        )
        e_values = Table(
            "E-values",
            {"of": ["estimate", "interval"], "e_value": self.e_values},
            {"of": "label", "e_value": "number"},
            (Note("about_e_values", about.strip()),),
            headers={"e_value": "E-value"},
        )
        return {"tipping": tipping, "measured": measured, "e_values": e_values}

    def findings(self) -> list[str]:
        measure, names = self.method.contrast.measure, self.method.pair.studies.covariates

        def shown(strength: float) -> str:
            return (
                number_beside(float(np.exp(min(abs(strength), 100))), 1) if measure.is_ratio else number(abs(strength))
            )

        strongest = int(np.abs(self.strengths).argmax())
        measured = shown(own := self.strengths[strongest])
        if own < 0:
            measured = f"{number(np.exp(own) if measure.is_ratio else own)}, which is as strong as {measured}"
        is_enough = np.abs(self.strengths * self.gaps) >= abs(self.nearest_limit)
        like = "None of the measured ones was both strong and unbalanced enough."
        if is_enough.any():
            like = f"Another factor like {quoted(np.array(names)[is_enough], 'or', 4)} would be enough."
        estimate, limit = self.e_values
        strength = f"{'an' if measure == OR else 'a'} {measure.noun}"
        return [
            f"The interval would {self._change} no effect if an unmeasured factor differed between the studies by "
            f"{TYPICAL_GAP:g} SD, and each SD of it had {strength} of {shown(self.nearest_limit / TYPICAL_GAP)}. "
            f'The strongest measured one, "{names[strongest]}", has {measured}. {like}',
            f"The E-value is {estimate:.2f} for the estimate, and {limit:.2f} for the interval"
            + ("." if self.is_clear else ", which includes no effect."),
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
