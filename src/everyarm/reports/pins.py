"""What saved settings hold beyond the user's options: every choice that was made for the user, and the data's checksum.

A rerun first makes its choices afresh. Only where they differ from the pinned ones is it fitted again, held to those.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from everyarm.analyses.adjust.spec import AdjustSpec
from everyarm.analyses.bayes.model import BASELINE_RISK
from everyarm.analyses.bayes.spec import BayesSpec
from everyarm.analyses.borrow.spec import OneMethodSpec
from everyarm.analyses.nma.fit import FrequentistFit
from everyarm.analyses.nma.spec import NmaSpec
from everyarm.core.errors import refusal
from everyarm.core.spec import Options, Spec, checked, options_of
from everyarm.core.tables import plain
from everyarm.data.dataset import Data
from everyarm.data.identity import checksum_of, study_records
from everyarm.reports.primary import with_primary_effects
from everyarm.reports.spec import PlanSpec
from everyarm.results.full_fit import FullFit

NEVER_PINNED = "prior", "covariates", "cuts", "times"  # the last two should follow the data
PARTS: dict[str, type[Spec]] = {"plan": PlanSpec, "nma": NmaSpec, "bayes": BayesSpec, "borrow": OneMethodSpec}
ADJUST = "adjust"  # the one part of an adjustment
OF_SAMPLING = "seed", "chains", "draws"
DECIDE_NOTHING = "level", *OF_SAMPLING  # so that changing one releases no pin
Choices = Mapping[str, Options]  # by part


@dataclass(frozen=True, kw_only=True)
class Pins:
    data: str  # a checksum of the studies as they were read
    options: str  # and of the options under which the choices were made
    files: Mapping[str, str] = field(default_factory=dict)  # each one's SHA-256, for the record
    choices: Choices = field(default_factory=dict)
    scenarios: Mapping[str, "Pins"] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Data, options: Options, choices: Choices) -> Self:
        return cls(
            data=checksum_of(study_records(data)),
            options=checksum_of(deciding(options))[:12],
            files={origin.name: origin.sha256 for origin in data.origins if origin.sha256},
            choices=choices,
        )

    def as_table(self) -> dict[str, Any]:
        scenarios = {name: pins.as_table() for name, pins in self.scenarios.items()}
        table = {"data_checksum": self.data, "options_checksum": self.options, "sha256": self.files, **self.choices}
        return {name: value for name, value in (table | {"scenarios": scenarios}).items() if value}

    def departures(self, choices: Choices) -> Iterator[tuple[str, Any, Any]]:
        """Each option in which these differ, with its pinned value and theirs."""
        for part, pinned in self.choices.items():
            for name, value in pinned.items():
                if plain(found := choices.get(part, {}).get(name, value)) != plain(value):
                    yield name, value, found


def read_pins(tables: Any) -> dict[str, Pins]:
    try:
        return {
            name: Pins(
                data=table["data_checksum"],
                options=table["options_checksum"],
                files=table.get("sha256", {}),
                choices={
                    part: checked(table[part], options_of(spec), "pinned choice called")
                    for part, spec in {**PARTS, ADJUST: AdjustSpec}.items()
                    if part in table
                },
                scenarios=read_pins(table.get("scenarios", {})),
            )
            for name, table in tables.items()
        }
    except (AttributeError, KeyError, TypeError) as error:
        raise refusal("the settings under [pinned] are damaged", "Remove them, to choose afresh.") from error


def deciding(options: Options) -> dict[str, Any]:
    """Those on which the models' other choices may depend."""
    names = options_of(NmaSpec, BayesSpec, OneMethodSpec).keys() - set(DECIDE_NOTHING)
    return plain({name: value for name, value in with_primary_effects(options).items() if name in names})


def choices_of(fit: FullFit, given: Options) -> Options:
    """Each of its options that the user did not give, as it was resolved."""
    resolved = {name: fit.model.get(name) for name in options_of(PARTS[fit.analysis])}
    if isinstance(fit, FrequentistFit):
        resolved["estimator"] = fit.spec.estimator  # which an exact likelihood overrules by itself
        if not fit.is_random:  # no kind of interval was chosen, so more trials must be free to bring one
            del resolved["interval"]
    resolved["at"] = {name: value for name, value in fit.estimand.at.items() if name != BASELINE_RISK}
    return {
        name: plain(value)
        for name, value in resolved.items()
        if value not in (None, (), {}) and given.get(name, "auto") == "auto" and name not in NEVER_PINNED
    }
