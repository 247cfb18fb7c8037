"""The options with which curves are read."""

from collections.abc import Mapping
from typing import Literal

from everyarm.core.kinds import Label, NumberOrTable
from everyarm.core.spec import Spec, option, same_as
from everyarm.readers.spec import ReadSpec

OF_ARMS = NumberOrTable(
    metavar="ARM=NUMBER",
    least=0,
    remedy='Give a number for each arm, as in {"Placebo": 168}. A file of them goes in `totals`.',
)


class CurvesSpec(Spec):
    events: float | Mapping[str, float] | None = option(
        None,
        "Each arm's total events, as in Placebo=168; or Smith 2020/Placebo=168 if several studies have that arm. One "
        "curve needs only the number.",
        OF_ARMS,
        group="Input",
    )
    n: float | Mapping[str, float] | None = option(
        None,
        "Each arm's size, in the same way. It is needed only without numbers at risk at time 0.",
        OF_ARMS,
        group="Input",
    )
    study: str | None = option(
        None,
        "The study's name, if the input gives none. By default, that of the file of points.",
        Label(),
        group="Input",
    )
    treatment: str | None = option(
        None,
        "The treatment, if the points name none. By default, the name of their file or sheet.",
        Label(),
        group="Input",
    )
    scale: Literal["proportion", "percent"] | None = option(
        None, "That of the points. It is needed only for a cumulative incidence that stays under 1.5%.", group="Input"
    )
    decimal: Literal[".", ","] | None = same_as(ReadSpec, "decimal")
    encoding: str | None = same_as(ReadSpec, "encoding")
