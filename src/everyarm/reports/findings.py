"""What a report finds, as values. `wording.py` puts them into sentences, and adds nothing to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from everyarm.analyses.tipping.finding import Finding
from everyarm.core.formats import Digits, digits_of
from everyarm.core.notes import Note, Notes
from everyarm.core.summaries import Side
from everyarm.core.tables import LIMITS, Table, beside
from everyarm.render.data_summary import Size
from everyarm.reports.changes import Changed, Reversal
from everyarm.reports.verdicts import Verdict


@dataclass(frozen=True)
class Interval:
    """As it is read, and not as its log."""

    estimate: float
    lower: float
    upper: float
    digits: Digits  # those of its table

    @classmethod
    def each_of(cls, table: Table, column: str = "estimate") -> list[Self]:
        digits, (lower, upper) = digits_of(table, column), (beside(column, limit) for limit in LIMITS)
        return [cls(float(row[column]), float(row[lower]), float(row[upper]), digits) for row in table.readable_rows()]


@dataclass(frozen=True)
class EvidenceBase:
    whole: Size
    not_randomised: int  # studies
    used: Size | None  # by the primary fit, if that is less
    left_out: tuple[str, ...]  # randomised trials
    only_trials_used: bool
    has_effective_sizes: bool  # of cluster trials
    adjusted: tuple[str, ...] = ()  # studies that count at an effective size, as adjusted to another population


@dataclass(frozen=True)
class Per1000:
    under_reference: float  # or under whichever comparator
    digits: Digits
    change: Interval
    period: str | None  # in words, where it is one number
    threshold: str | None = None  # whose reaching is the event, in an ordered outcome
    is_from_curves: bool = False  # and so does not follow from an average hazard ratio


# Of an effect, by where its interval and its estimate lie beside the effects that are too small to matter.
Extent = Literal[
    "important", "perhaps slight", "slight", "perhaps none", "perhaps opposite", "perhaps important", "unimportant"
]


@dataclass(frozen=True)
class Claim:
    """What may be said of a comparison whose certainty is known."""

    certainty: str
    is_proposed: bool
    extent: Extent
    reduces: bool
    outcome: str
    not_randomised: float | None  # its share, if the estimate leans on such studies


@dataclass(frozen=True)
class Comparison:
    treatment: str
    versus: str
    verdict: Verdict
    measure: str  # in words
    no_effect: float
    effect: Interval
    interval: str  # such as "95% CI"
    model: str
    per_1000: Per1000 | None
    unanchored: bool
    claim: Claim | None
    by_structure: bool = False
    extrapolated: bool = False


@dataclass(frozen=True)
class Tally:
    """Those of many comparisons that share a verdict, and either their treatment or their comparator."""

    verdict: Verdict
    of_focus: bool
    comparisons: tuple[Comparison, ...]


@dataclass(frozen=True)
class Claims:
    """Likewise, for those that share a claim."""

    of_focus: bool
    comparisons: tuple[Comparison, ...]


@dataclass(frozen=True)
class Focus:
    """A treatment under appraisal that the primary model of the trials lacks."""

    treatment: str
    studies: int  # that have it
    trials: int
    method: str | None  # which gives it


@dataclass(frozen=True)
class Disagreement:
    treatment: str
    versus: str
    verdict: Verdict
    effect: Interval
    measure: str
    no_effect: float
    unanchored: bool
    is_bare: bool  # it speaks only of its interval, since the findings' firmness follows their certainty
    by_structure: bool = False
    extrapolated: bool = False


@dataclass(frozen=True)
class Models:
    """Which model the findings are from, and where the others conclude otherwise."""

    primary: str
    uses_single_arms: bool
    has_draws: bool
    agreeing: tuple[str, ...]
    disagreeing: Mapping[str, tuple[Disagreement, ...]]
    unconverged: tuple[str, ...]
    lack_focus: str | None  # the others do
    about: str | None  # the focus, if only its comparisons were compared


@dataclass(frozen=True)
class Scenario:
    title: str
    model: str | None  # that is compared, if the scenario leaves the primary one as it was
    switches: tuple[Changed, ...]  # of choices that were left open
    converged: bool
    differences: tuple[Disagreement, ...]
    lost: tuple[tuple[str, str], ...]  # the base case's comparisons that it does not have
    shared: int  # and how many it does


@dataclass(frozen=True)
class Scenarios:
    each: tuple[Scenario, ...]
    about: str | None  # the focus, if only its comparisons were compared


@dataclass(frozen=True)
class Update:
    """Since an earlier report."""

    is_new: bool
    added: tuple[str, ...]
    removed: tuple[str, ...]
    altered: tuple[str, ...]
    methods: tuple[Changed, ...]
    is_compared: bool  # in its estimates
    reversals: tuple[Reversal, ...]
    ranked_first: tuple[str, str] | None
    regraded: tuple[Changed, ...]


@dataclass(frozen=True)
class Ranking:
    score: str  # its name
    highest: str
    chance_of_highest: float  # of being the best
    likeliest: str
    chance_of_likeliest: float
    unranked: tuple[str, ...]  # for want of an estimate
    unanchored: tuple[str, ...]  # and so unranked too
    second: str
    certainty: str | None  # of the highest against the second
    by_structure: tuple[str, ...] = ()  # of the highest and the likeliest
    tied: tuple[str, ...] = ()  # the highest, and those that are assumed to equal it
    extrapolated: tuple[str, ...] = ()  # of the highest and the likeliest


@dataclass(frozen=True)
class Heterogeneity:
    meaning: str
    tau: Interval | None  # None where it differs between comparisons
    i2: float | None
    adjusted_for: tuple[str, ...]
    notes: Notes


@dataclass(frozen=True)
class Clash:
    treatment: str
    versus: str
    p: float


@dataclass(frozen=True)
class Consistency:
    p: float  # of the design-by-treatment test
    disagrees: bool  # by that test, even with τ unknown
    tested: int  # comparisons
    clashes: tuple[Clash, ...]
    p_with_unknown_tau: float  # NaN where no design has two studies
    with_prior: bool = False  # the plan's own, on the effects


@dataclass(frozen=True)
class Subgroups:
    column: str
    tested: tuple[Clash, ...]
    differing: tuple[Clash, ...]


@dataclass(frozen=True)
class Borrowed:
    """One treatment's effect with the single-arm studies."""

    treatment: str
    versus: str
    method: str
    measure: str
    period: str | None
    effect: Interval
    trials_alone: Interval
    unanchored: bool
    informs_trials: bool


@dataclass(frozen=True)
class Reach:
    """Treatments whose results borrowing changes, where they are many; or those that it leaves as they were."""

    method: str
    versus: str
    treatments: tuple[str, ...]
    is_affected: bool


@dataclass(frozen=True)
class Dissent:
    treatment: str
    unanchored: bool
    side: Side  # under the chosen method
    others: Mapping[Side, Sequence[str]]  # the methods that find otherwise


@dataclass(frozen=True)
class MethodsAgreement:
    method: str
    versus: str
    others: tuple[str, ...]
    dissent: tuple[Dissent, ...]


@dataclass(frozen=True)
class Pooled:
    """One treatment's own outcome, compared with nothing."""

    treatment: str
    noun: str
    studies: int
    typical: Interval
    new_study: Interval
    interval: str


@dataclass(frozen=True)
class Tipping:
    point: Finding
    threshold: float
    biased: str
    versus: str


@dataclass(frozen=True)
class NoTipping:
    """Treatments whose conclusion with the single-arm studies held under every assumption that was tried."""

    method: str
    treatments: tuple[str, ...]
    versus: str


ReportFinding = (
    EvidenceBase
    | Comparison
    | Tally
    | Claims
    | Focus
    | Models
    | Scenarios
    | Update
    | NoTipping
    | Ranking
    | Heterogeneity
    | Consistency
    | Subgroups
    | Borrowed
    | Reach
    | MethodsAgreement
    | Tipping
    | Pooled
    | Note
)
