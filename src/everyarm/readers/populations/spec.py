"""How to read patients and published summaries."""

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol, runtime_checkable

from everyarm.core.kinds import Assignments, Label, Labels
from everyarm.core.notes import Notes
from everyarm.core.spec import Spec, option, same_as
from everyarm.readers.joining import Input
from everyarm.readers.spec import ReadSpec


@runtime_checkable
class Reconstructed(Protocol):
    """A `Reconstruction`, whose room is above this one."""

    @property
    def default_study(self) -> str: ...

    @property
    def time_headers(self) -> tuple[str, ...]: ...

    @property
    def notes(self) -> Notes: ...

    def csv(self) -> bytes: ...


TimesInput = Input | Reconstructed | Sequence[Input | Reconstructed]


class StudiesSpec(Spec):
    covariates: tuple[str, ...] = option(
        (),
        "The patients' characteristics that predict the outcome. By default, every one that both tables have. With "
        "no summaries, name them.",
        Labels("COLUMN"),
        also="covariate",
    )
    modifiers: tuple[str, ...] = option(
        (),
        "Those that change a treatment's effect. An anchored MAIC matches these alone. By default, all the covariates.",
        Labels("COLUMN"),
        also="modifier",
    )
    measure: str | None = option(
        None,
        "How to express the effects: OR, RR or RD for a response, MD for a value, IRR for a count, and HR or RMST for "
        "a time to an event. By default, the first for the kind of outcome that both tables have.",
    )
    sheet: Mapping[str, str] = option(
        {},
        "The sheet of a workbook that holds the patients or the published arms, as in patients=ADSL or arms=Table 1. "
        "It is needed only if several could.",
        Assignments("TABLE=SHEET", example='{"patients": "ADSL"}'),
        group="Input",
    )
    outcome: str | None = option(
        None,
        "The patients' column that holds the outcome, if its header does not show it.",
        Label("COLUMN"),
        group="Input",
    )
    column: Mapping[str, str] = option(
        {},
        "Say what a column holds when its header is not recognised, as in treatment=ARMCD or age_mean=Age.",
        Assignments("ROLE=HEADER", example='{"age_mean": "Age"}'),
        group="Input",
    )
    exclude: tuple[str, ...] = same_as(ReadSpec, "exclude")
    event_codes: tuple[str, ...] = same_as(ReadSpec, "event_codes")
    decimal: Literal[".", ","] | None = same_as(ReadSpec, "decimal")
    encoding: str | None = same_as(ReadSpec, "encoding")
