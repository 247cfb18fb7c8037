"""How to read a source, and which of its studies to keep."""

from collections.abc import Mapping
from typing import Literal, Self

from everyarm.core.kinds import Assignments, Conditions, Groups, Label, Labels, LabelsInOrder, Number, NumberOrTable
from everyarm.core.spec import Options, Spec, option


class ReadSpec(Spec):
    sheet: str | None = option(
        None, "The sheet of a workbook to read. It is needed only if several hold data.", Label(), group="Input"
    )
    study_sheet: str | None = option(
        None, "A sheet of the same workbook that has a row of covariates for each study.", Label(), group="Input"
    )
    column: Mapping[str, str] = option(
        {},
        "Say what a column holds when its header is not recognised, as in events=deaths. The role covariate takes a "
        "column's role away.",
        Assignments("ROLE=HEADER", example='{"events": "deaths"}', accumulating="covariate"),
        group="Input",
    )
    correct: Mapping[str, tuple[str, ...]] = option(
        {},
        "Correct a cell without changing the file: give what it holds and then what it should, as in C5=120,12. Among "
        "several sheets or files, name the cell as in [trials.xlsx]Sheet1!C5. Any further values say how its line must "
        "begin, in case rows move.",
        Groups("CELL=WAS,NOW"),
        group="Input",
    )
    outcome: str | None = option(None, "The outcome to read, from a file that has several.", Label(), group="Input")
    rated_outcome: tuple[str, ...] = option(
        (),
        "What a separate table of risk of bias calls this outcome, if it rates several and the names differ.",
        Labels("NAME"),
        group="Input",
    )
    treatments: tuple[str, ...] | None = option(
        None,
        "Names for the groups of a file that does not name them, in the order of its columns.",
        LabelsInOrder("A,B"),
        group="Input",
    )
    ordered: tuple[str, ...] | None = option(
        None,
        "The columns of an ordered outcome, from the easiest threshold. It is needed only if their headers are not one "
        "stem with rising numbers, or to use only some of them.",
        LabelsInOrder("A,B"),
        group="Input",
    )
    counts: Literal["cumulative", "exclusive"] | None = option(
        None,
        "Whether each column of an ordered outcome counts all who reach its threshold, as is assumed, or only those "
        "in one category, from the worst to the best.",
        group="Input",
    )
    threshold: str | None = option(
        None, "One threshold of an ordered outcome, such as PASI75, to read as binary data.", Label(), group="Input"
    )
    event_codes: tuple[str, ...] = option(
        (),
        "For patients' times, a code that marks the event, if the codes are not 1 and 0. All others are censored.",
        Labels("CODE"),
        group="Input",
        also="event_code",
    )
    decimal: Literal[".", ","] | None = option(
        None, "The decimal mark. It is needed only if nothing in the file shows what 1.234 means.", group="Input"
    )
    encoding: str | None = option(
        None,
        "How a text file's letters are stored, such as cp1251, if not as Unicode or Western Windows.",
        group="Input",
    )
    ci_level: float | None = option(
        None,
        "The level of the file's confidence limits in per cent, where their headers and cells do not state it.",
        Number(least=50, most=99.999, remedy="Give it in per cent, as in 90."),
        group="Input",
    )
    measure: str | None = option(
        None,
        "What ready-made effects in the file measure, such as HR; for arms, the measure that analyses use by default.",
        group="Input",
    )
    exclude: tuple[str, ...] = option(
        (), "Studies to leave out, by name. They are left out before they are checked.", Labels("STUDY"), group="Input"
    )
    where: tuple[str, ...] | Mapping[str, tuple[str, ...]] = option(
        (),
        'Keep only the studies that meet a condition on a column, as in "region=Europe" or "year>=2000".',
        Conditions("CONDITION"),
        group="Input",
    )
    distinct: tuple[str, ...] = option(
        (),
        "A column, such as Subgroup, whose values mark different patients within a study. Each part becomes a study. "
        'With "row", each row does.',
        Labels("COLUMN"),
        group="Input",
    )
    keep_apart: tuple[str, ...] = option(
        (),
        "A treatment that a trial may have in several arms, which are then not pooled.",
        Labels("TREATMENT"),
        group="Input",
    )
    merge: Mapping[str, tuple[str, ...]] = option(
        {},
        "Treat several treatments as one under a new name, pooling their arms within each study.",
        Groups("NEW=A,B"),
        group="Input",
    )
    group: str | None = option(
        None,
        "Where the trials fall into separate networks, keep the one that has this treatment.",
        Label("TREATMENT"),
        group="Input",
    )

    contrast_correlation: float | None = option(
        None,
        "The correlation between a multi-arm trial's effects against one control, where nothing else gives it. It is "
        "0.5 if the arms are of equal size.",
        Number(least=0, most=0.99, remedy="Give a number from 0 to 0.99."),
        group="Conversions",
    )
    crossover_correlation: float | None = option(
        None,
        "The correlation between a patient's results in a crossover trial, for those that give none.",
        Number(least=-0.99, most=0.99, remedy="Give a number from -0.99 to 0.99."),
        group="Conversions",
    )
    icc: float | None = option(
        None,
        "The intracluster correlation, for cluster trials that give their clusters' size or number but no ICC.",
        Number(least=0, most=1, remedy="Give a number from 0 to 1."),
        group="Conversions",
    )
    reverse: tuple[str, ...] = option(
        (), "A study whose scale runs the other way from the rest.", Labels("STUDY"), group="Conversions"
    )
    impute_sd: bool = option(
        False, "Fill a missing SD from its study's other arms, or else from the other studies.", group="Conversions"
    )
    missing: Literal["events", "non-events", "best-case", "worst-case", "informative"] | None = option(
        None,
        "What to assume of the participants counted in a column headed missing. Without it, n is used as it stands.",
        group="Conversions",
    )
    n_counts: Literal["observed", "randomised"] | None = option(
        None,
        "Whether n counts only those with an outcome, or the missing too, who are then subtracted. With `missing`, it "
        "is observed unless n's header says randomised or ITT.",
        group="Conversions",
    )
    event_is: Literal["good", "bad"] | None = option(
        None, "For the best and the worst case: whether the event is wanted.", group="Conversions"
    )
    favour: tuple[str, ...] = option(
        (),
        "A treatment that the best case favours and the worst case penalises. Without any, all but the control are.",
        Labels("TREATMENT"),
        group="Conversions",
    )
    missing_effect: float | Mapping[str, float] | None = option(
        None,
        "For informative missingness: the odds ratio of the event, or the difference in means, of the missing against "
        "the observed. Give one number, or one for each treatment in which they differ.",
        NumberOrTable(metavar="[TREATMENT=]NUMBER"),
        group="Conversions",
    )
    missing_sd: float | None = option(
        None,
        "For informative missingness: the SD of that log odds ratio or difference, in each arm.",
        Number(least=0, most=1e12, remedy="Give a number that is not negative."),
        group="Conversions",
    )

    @classmethod
    def taking(cls, given: Options) -> Self:
        return super().taking({**given, "threshold": None} if has_effect_threshold(given) else given)


def has_effect_threshold(options: Options) -> bool:
    """A `threshold` that is a number is the effect that `tipping` tests, and names no column."""
    return isinstance(options.get("threshold"), int | float)
