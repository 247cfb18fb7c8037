"""Hazard ratios that one effect over the whole period would misrepresent."""

from collections.abc import Iterable, Iterator

import numpy as np

from everyarm.core.formats import Digits
from everyarm.core.notes import Caution
from everyarm.core.summaries import summarise
from everyarm.results.effects import Effects
from everyarm.results.survival_curves import SurvivalCurves

SHARES_OF_EVIDENCE = 0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6
SLIGHT = np.log(1.15)


def changes_of_side(effects: Effects, curves: SurvivalCurves, pairs: Iterable[tuple[str, str]]) -> Iterator[Caution]:
    """Where a ratio clearly changes within its evidence, from one side of 1 to the other.

    The change is judged, and not each end, since heterogeneity blurs a ratio's level but not its shape.
    """
    for names in pairs:
        treatment, versus = map(effects.treatments.index, names)
        times = np.array([float(f"{share * curves.evidence[treatment, versus]:.2g}") for share in SHARES_OF_EVIDENCE])
        logs = curves.log_hazard_ratios(times, treatment, versus)
        estimate, _, lower, upper = np.array(summarise(logs, effects.level))
        lowest, highest = estimate.argmin(), estimate.argmax()
        change = summarise(logs[highest] - logs[lowest], effects.level)
        if change.lower <= 0 or min(estimate[highest], -estimate[lowest]) < SLIGHT:
            continue
        shown = []
        for at in sorted((lowest, highest)):
            ratio, low, high = np.exp([estimate[at], lower[at], upper[at]])
            digits = Digits(2, is_ratio=True).telling_apart(1, low, high)
            shown.append(f"{digits.interval(ratio, low, high, effects.interval)} at time {times[at]:g}")
        text = f'No one effect describes "{names[0]}" against "{names[1]}": the hazard ratio is {", but ".join(shown)}.'
        yield Caution("changes_sides", text, treatments=names)
