"""How far a restricted mean can reach."""

import math
from collections.abc import Collection

from everyarm.core.notes import Note
from everyarm.data.patients import Patients
from everyarm.families.survival.kaplan_meier import KaplanMeier


def rounded_down(time: float) -> float:
    """To three significant digits."""
    decimals = 2 - math.floor(math.log10(time))
    return round(math.floor(time * 10**decimals + 1e-9) / 10**decimals, decimals)


def known_until(arm: Patients) -> float:
    """A curve that has reached zero is known for ever."""
    return arm.end if KaplanMeier.of(arm).survival.min(initial=1) > 0 else math.inf


def longest_horizon(arms: Collection[Patients]) -> float:
    """To which all their curves are known. If all reach zero, it is where the last does."""
    return rounded_down(min(max(arm.end for arm in arms), *map(known_until, arms)))


def horizon_note(longest: float) -> Note:
    """For when the user gave none."""
    text = f"The restricted means end at time {longest:g}, the longest to which every arm's curve is known."
    return Note("times_horizon", text).advising("Fix a `horizon` in your protocol.")
