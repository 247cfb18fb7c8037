"""All that one kind of outcome means. The defaults are those of an arm whose result is taken to be normal."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import Settling, refusal
from everyarm.core.summaries import wald
from everyarm.core.words import quoted
from everyarm.data.dataset import Data
from everyarm.families.links import LinkName
from everyarm.families.measures import MD, Measure
from everyarm.families.scales import MEAN, Scale

Values = Mapping[str, Floats]  # of some arms, by column
Correction = Literal["zero-cells", "proportional", "smoothed", "always"]


class Approximation(NamedTuple):
    """For each arm of a family, on the scale of a measure."""

    estimate: Floats
    variance: Floats
    shared_error: Floats | float = 0.0  # the loading on one error that a study's arms have in common


class Rule(NamedTuple):
    """What every value of one column must be."""

    least: float
    remedy: str
    is_whole: bool = False
    most: float = np.inf


ABOVE_ZERO = 1e-12  # as the `least` of a rule
PATIENTS = Rule(1, "Enter the number of participants, or remove the arm.", is_whole=True)
STANDARD_ERROR = Rule(ABOVE_ZERO, "Enter the standard error, which is above zero.")


class Fault(NamedTuple):
    """Arms whose values cannot hold together."""

    arms: Flags
    column: str
    found: Callable[[int], str]  # for one of those arms
    remedy: str
    choices: Sequence[Settling] = ()


class ArmColumn(NamedTuple):
    """How a forest plot shows an arm. Its columns are in braces."""

    header: str
    cell: str
    total: str = ""  # of several arms


class Effective(NamedTuple):
    """Arms at the sizes that their design effects leave."""

    values: Values  # those that change
    divisor: Floats  # what each arm was in effect divided by
    is_rounded: bool


class Family(ABC):
    """A new one needs a `name`, `columns`, `measures` and `approximate`, and a line in the catalogue."""

    name: str  # as in `Data.kind`
    columns: tuple[str, ...]  # the values that each arm has, with its result first
    other_forms: tuple[set[str], ...] = ()  # other sets of roles, from which `readers.canonical` gets those values
    rules: tuple[tuple[str, Rule], ...] = (("n", PATIENTS), ("se", STANDARD_ERROR))  # by role
    measures: tuple[Measure, ...]  # the usual one first
    likelihood: Literal["binomial", "multinomial", "poisson", "normal"] = "normal"
    links: tuple[LinkName, ...] = ("identity",)  # for `bayes`, the usual one first
    borrowing_links: tuple[LinkName, ...] = ("identity",)  # none, if its arms cannot be compared across studies
    own_scale: Scale | None = None  # of its absolute outcomes, where that is not the measure's
    arm_wording: str = ""  # with its columns in braces
    arm_column: ArmColumn | None = None
    is_risk: bool = False  # its results grow with the length of follow-up
    is_rate: bool = False  # its results are per unit of time at risk

    @abstractmethod
    def approximate(self, data: Data, arms: Flags, measure: Measure, correction: Correction) -> Approximation:
        """The normal approximation of its own `arms`."""

    def own_results(self, data: Data, level: float) -> tuple[Floats, Floats, Floats]:
        """Each arm's result with its limits, as it is read, for data that are all of this family."""
        measure = self.usual_measure
        found = self.approximate(data, self.arms(data), measure, "zero-cells")
        result, _, lower, upper = wald(found.estimate, np.sqrt(found.variance), level)
        result, lower, upper = (measure.absolute or MEAN).inverse(np.array([result, lower, upper]))
        return result, lower, upper

    def columns_among(self, names: Iterable[str]) -> tuple[str, ...]:
        """Its `columns`, with any of these that belong to it and differ from one set of data to another."""
        return self.columns

    def filled(self, template: str, texts: Mapping[str, str]) -> str:
        """Its `arm_wording`, or a part of its `arm_column`, with the text of each value."""
        return template.format(**texts)

    def faults(self, values: Values) -> Iterator[Fault]:
        """Those that the `rules` of single columns cannot find. A missing value is NaN, and is no fault."""
        return iter(())

    def pooling_weights(self, values: Values) -> Floats:
        """Of arms of one study that are to be merged, in any units. They also weigh the arms' covariates."""
        return np.ones(len(values["n"])) if np.isnan(values["n"]).any() else values["n"]

    def pooled(self, values: Values, weight: Floats) -> dict[str, float]:
        """The values of the one arm that these make. The weights add up to 1."""
        raise refusal(
            f"arms of {self.name} data cannot be pooled",
            "Combine them in the file, or leave out of `merge` the treatments that share a study.",
        )

    def effective(self, data: Data, design_effect: Floats) -> Effective:
        """For data that are all of this family, with each arm's design effect."""
        studies = quoted(data.study_names(design_effect > 1), most=12)
        raise refusal(
            f"a design effect cannot be applied to the {self.name} data of {studies}",
            "Enter values that allow for clustering already, and leave the design effect blank.",
        )

    def gives(self, measure: str | None) -> bool:
        """Whether one of its measures has this name."""
        return any(one.name == measure for one in self.measures)

    @property
    def forms(self) -> tuple[set[str], ...]:
        """The sets of roles that make an arm, in order of preference."""
        return set(self.columns), *self.other_forms

    @property
    def usual_measure(self) -> Measure:
        """Contrasts have none of their own, and are taken as they are."""
        return self.measures[0] if self.measures else MD

    @property
    def counts_events(self) -> bool:
        return self.likelihood != "normal"

    def arms(self, data: Data) -> Flags:
        if len(data.kinds) == 1:  # comparing texts is slow
            return np.full(len(data.kind), self.is_in(data))
        return data.kind == self.name

    def is_in(self, data: Data) -> bool:
        return self.name in data.kinds

    def is_all_of(self, data: Data) -> bool:
        return data.kinds == {self.name}
