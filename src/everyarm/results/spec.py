"""The options with which a fit's results are read, once it has been made."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from everyarm.core.defaults import RUNS
from everyarm.core.kinds import Kind, Labels, Number, Numbers, Place, Whole, wrong
from everyarm.core.spec import Spec, option

Better = Literal["higher", "lower"]
GivenBaseline = float | Sequence[float] | None
Rule = Literal["average", "majority", "highest"]
Source = Literal["comparison", "study"]
IN_1000 = re.compile(r"(?i)\s*(\d*\.?\d+)\s*(?:per|in|/)\s*1[ ,]?000\s*")


class Important(Kind):
    """A number, or a text such as "20 per 1000"."""

    def read(self, name: str, value: Any) -> float | str:
        remedy = 'Give a ratio such as 1.2, a difference above zero, or a number of events as in "20 per 1000".'
        if not isinstance(value, str):
            return Number(least=1e-12, remedy=remedy).read(name, value)
        if (found := IN_1000.fullmatch(value)) and float(found[1]):
            return f"{found[1]} per 1000"
        if isinstance(number := Number().from_command(name, value), str):
            raise wrong(name, value, remedy)
        return self.read(name, number)


class InterpretationSpec(Spec):
    better: Better | None = option(
        None,
        "Whether a higher outcome is good, as with cure, or a lower one, as with death. Nothing is ranked without it.",
        group="Output",
    )
    baseline_risk: float | tuple[float, ...] | None = option(
        None,
        "The risk, rate or mean under the reference in your own patients, from which absolute effects are worked out: "
        "0.2, or 0.2,0.15,0.26 with its 95% limits. By default it is pooled from the trials.",
        Numbers("RISK"),
        group="Output",
    )


class RankingSpec(Spec):
    unanchored: bool = option(
        False, "Also rank the treatments that no chain of randomised trials links to the reference.", group="Output"
    )


class DrawsSpec(Spec):
    runs: int = option(
        RUNS,
        "How many rows of draws to give: one for each probabilistic run of an economic model.",
        Whole(least=1, most=100_000),
        group="Output",
    )


class PredictionSpec(Spec):
    predictive: bool = option(
        False,
        "Give draws for a new setting, which include the variation between trials, and not for the trials' average.",
        group="Output",
    )


class OrderSpec(Spec):
    order: tuple[str, ...] = option(
        (),
        "Every treatment, from the oldest to the newest, for the funnel plot and Egger's test of whether small studies "
        "favour the newer one.",
        Labels("TREATMENT"),
        group="Output",
    )


class ImportantSpec(Spec):
    important: float | str | None = option(
        None,
        'The smallest effect that matters: a ratio such as 1.2, a difference, or "20 per 1000". With it, the '
        "certainty of each comparison is rated, and a threshold is where another treatment becomes better by so much.",
        Important("EFFECT"),
        group="Output",
    )


class CertaintySpec(ImportantSpec):
    rule: Rule = option(
        "average",
        "How the studies' risk of bias, or their indirectness, becomes that of an estimate: the average of their "
        "levels by how much each contributes, the level that contributes most (majority), or the highest.",
        group="Output",
    )


class JudgementsSpec(Spec):
    judgements: str | None = option(
        None,
        "A table of your own judgements of certainty, which replace the proposed ones. For a report it is by default "
        "judgements.csv, beside the settings or in the report's folder.",
        Place("FILE"),
        group="Input",
    )


class ThresholdSpec(Spec):
    by: Source = option(
        "comparison",
        "Whether thresholds are for all the direct evidence on a comparison, or for each study.",
        group="Output",
    )


class PatientsSpec(Spec):
    patients: bool = option(
        False,
        "Store real patients' rows with what is saved. They are confidential, so by default only their totals and "
        "their file's name and checksum are kept.",
        group="Output",
    )
