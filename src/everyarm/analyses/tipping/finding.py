"""What a range of assumptions does to a conclusion, as a value."""

from dataclasses import dataclass
from typing import Literal

from everyarm.core.summaries import Side

Range = Literal["weight", "bias", "omitted", "prior"]


@dataclass(frozen=True)
class Finding:
    """What one range does to one treatment's conclusion."""

    range: Range
    treatment: str
    conclusion: Side  # of the threshold, on which the interval lies where the range starts
    changes_at: tuple[float | str, ...]  # weights, biases, studies or factors; empty if it never changes
    model: str  # the label of the method that was refitted
    of: str | None = None  # whose single-arm studies are biased, or which SD's prior is stretched
    unanchored: bool = False
    changes_again: bool = False  # further along the range
    has_gaps: bool = False  # some refits gave no estimate
    is_close: bool = False  # it rests on a limit that Monte Carlo error could put on the threshold's other side
    reach: float | None = None  # of the range of biases or factors
    rests_on: tuple[str, ...] = ()  # studies without any one of which there is no estimate
    holds_bias: bool = False  # the refits keep the option `bias`, in the studies whose bias they do not vary
    replaces_bias: bool = False  # and those whose bias they do vary had one
