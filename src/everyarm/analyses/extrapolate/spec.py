"""The options of `extrapolate`, and of the draws for an economic model."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from everyarm.analyses.bayesian_spec import PriorSetSpec
from everyarm.analyses.spec import AnalysisSpec
from everyarm.core.defaults import LEVEL
from everyarm.core.errors import InputError, Problem, each_of
from everyarm.core.kinds import Assignments, Choice, Label, Number, Numbers, Place, wrong
from everyarm.core.spec import Spec, option, options_of, same_as
from everyarm.engines.parametric.fitting import FAMILIES
from everyarm.readers.frames import frame_rows
from everyarm.results.spec import DrawsSpec

TimeUnit = Literal["days", "weeks", "months", "years"]
IN_A_YEAR = {"days": 365.25, "weeks": 365.25 / 7, "months": 12.0, "years": 1.0}
A_TIME = Number(metavar="TIME", least=1e-9, most=1e15, remedy="Give a time above zero, in the data's unit.")
BY_NAME = Assignments(example='{"Placebo": "weibull"}')


@dataclass(frozen=True, kw_only=True)
class FamilyOrTable(Choice):
    """One family for all, or one for each of some studies or treatments."""

    is_repeatable = True

    def read(self, name: str, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return Choice.read(self, name, value)
        return {key: Choice.read(self, name, item) for key, item in BY_NAME.read(name, value).items()}

    def from_command(self, name: str, typed: Any) -> Any:
        return typed[0] if len(typed) == 1 and "=" not in typed[0] else BY_NAME.from_command(name, typed)


class Period(Numbers):
    def read(self, name: str, value: Any) -> Any:
        ends = super().read(name, value)
        if not (isinstance(ends, tuple) and len(ends) == 2 and 0 <= ends[0] <= ends[1] <= A_TIME.most):
            raise wrong(name, value, "Give the time at which it starts and then that at which it ends, as in 36,60.")
        return ends


class FileOrTable(Place):
    """A table is held as its rows of text, so that the spec stays a plain value."""

    def read(self, name: str, value: Any) -> Any:
        if isinstance(value, str | os.PathLike):
            return super().read(name, value)
        is_rows = isinstance(value, tuple | list) and all(isinstance(row, tuple | list) for row in value)
        try:
            rows = value if is_rows and len(value) > 1 else frame_rows(value)
        except InputError as error:
            raise wrong(name, value, "Give the path of a file, or a DataFrame.") from error
        return tuple(tuple(map(str, row)) for row in rows)


class ExtrapolationSpec(Spec):
    family: str | Mapping[str, str] | None = option(
        None,
        "The family of curves to extrapolate with: for every arm, or as NAME=FAMILY for a study or a treatment. By "
        "default, all of a study's arms take the one with the lowest AIC over them.",
        FamilyOrTable(metavar="FAMILY", choices=FAMILIES),
    )
    until: float | None = option(
        None,
        "The economic model's time horizon, in the data's unit. By default, about three times the longest follow-up.",
        A_TIME,
    )
    treatment_effect: Literal["fitted", "lasts", "wanes"] = option(
        "fitted",
        "What becomes of a treatment's effect against its study's reference arm, once its own follow-up ends. It is "
        "what the two fitted curves imply; or the hazard ratio at that time lasts; or that ratio wanes to 1.",
    )
    waning: tuple[float, float] | None = option(
        None, "The times between which a waning hazard ratio goes to 1, in a straight line.", Period("START,END")
    )
    reference: str | None = option(
        None,
        "The treatment that the others in its studies are compared with. In any other study it is the one labelled "
        "as a control, or else the one in most trials.",
        Label("TREATMENT"),
    )
    life_table: Any = option(
        None,
        "The general population's mortality, below which no hazard may fall: a table of age with qx or mx, perhaps "
        "by sex. It needs `age` and `time_unit`.",
        FileOrTable("FILE"),
    )
    age: float | None = option(
        None,
        "For the life table: the cohort's age in years, at time zero.",
        Number(metavar="YEARS", least=0, most=110, remedy="Give an age in years, from 0 to 110."),
    )
    women: float | None = option(
        None,
        "For a life table by sex: the share of the cohort who are women, at time zero.",
        Number(metavar="SHARE", least=0, most=1, remedy="Give a proportion from 0 to 1, such as 0.45."),
    )
    time_unit: TimeUnit | None = option(None, "What the data's times are in. It is never guessed.")
    level: float = option(
        LEVEL, "The level of the confidence intervals, as a proportion.", options_of(AnalysisSpec)["level"].kind
    )
    seed: int = same_as(PriorSetSpec, "seed")

    def mismatches(self) -> Iterator[Problem]:
        """Options that lack another which they need."""
        if self.treatment_effect == "wanes" and self.waning is None:
            yield Problem("the effect wanes, and `waning` does not say when", "Give its two times, as in 36,60.")
        if self.waning is not None and self.treatment_effect != "wanes":
            found = '`waning` does nothing unless `treatment_effect` is "wanes"'
            yield Problem(found, "Give both, or neither.", choices=each_of("treatment_effect", ["wanes"]))
        if self.life_table is None:
            for name in (name for name in ("age", "women") if getattr(self, name) is not None):
                yield Problem(f"`{name}` does nothing without `life_table`", "Give both, or neither.")
            return
        if self.age is None:
            yield Problem("the life table needs the cohort's `age`", "Give the age in years, at time zero.")
        if self.time_unit is None:
            found = "the life table is in years, and the data's `time_unit` is not known"
            yield Problem(found, "Choose the unit.", choices=each_of("time_unit", IN_A_YEAR))


class CyclesSpec(DrawsSpec):
    cycle: float | None = option(
        None, "The length of the economic model's cycle, in the data's unit.", A_TIME, group="Output"
    )
