"""Hazard ratios that one effect over the whole period would misrepresent."""

from collections.abc import Iterable, Iterator

import numpy as np

from everyarm.core.formats import Digits
from everyarm.core.notes import Caution
from everyarm.core.summaries import summarise
from everyarm.results.effects import Effects
from everyarm.results.survival_curves import SurvivalCurves

CHANGES_SIDES = "changes_sides"
SHARES_OF_EVIDENCE = 0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8


def changes_of_side(
    effects: Effects, curves: SurvivalCurves, horizon: float, pairs: Iterable[tuple[str, str]]
) -> Iterator[Caution]:
    """Where a ratio is clearly on the other side of 1 from its average, at some time within its evidence."""
    average = curves.shape.average(horizon)
    for names in pairs:
        treatment, versus = map(effects.treatments.index, names)
        end = curves.evidence[treatment, versus]
        times = np.array([float(f"{share * end:.2g}") for share in SHARES_OF_EVIDENCE])
        estimate, _, lower, upper = np.array(
            summarise(curves.log_hazard_ratios(times, treatment, versus), effects.level)
        )
        is_above = np.median(average @ (curves.coefficients[treatment] - curves.coefficients[versus])) > 0
        if not end or not (upper < 0 if is_above else lower > 0).any():
            continue
        shown = []
        for at in sorted({upper.argmin(), lower.argmax()}):
            ratio, low, high = np.exp([estimate[at], lower[at], upper[at]])
            digits = Digits(2, is_ratio=True).telling_apart(1, low, high)
            shown.append(f"{digits.interval(ratio, low, high, effects.interval)} at time {times[at]:g}")
        text = f'No one effect describes "{names[0]}" against "{names[1]}": the hazard ratio is {", but ".join(shown)}.'
        yield Caution(CHANGES_SIDES, text, treatments=names)
