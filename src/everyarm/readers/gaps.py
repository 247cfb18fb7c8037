"""A multi-arm trial's effects that do not add up: a fair gap, or a fault."""

from itertools import combinations

import numpy as np

from everyarm.core.arrays import Array, Floats, Ints
from everyarm.core.errors import Problem
from everyarm.core.notes import Caution, Note
from everyarm.readers.rows import Rows
from everyarm.readers.shared_control import REMEDY

# Effects from separate models of each pair, such as Cox's, do not add up exactly.
FAIR_GAP_IN_SES = 0.5
NOTABLE_GAP_IN_SES = 0.1


def nearest_that_add_up(difference: Floats, variance: Floats) -> Floats:
    """Centred estimates, by weighted least squares, so that a precise effect moves least."""
    weight = 1 / (variance + np.diag(np.full(len(variance), np.inf)))
    return np.linalg.lstsq(np.diag(weight.sum(axis=1)) - weight, (weight * difference).sum(axis=1), rcond=1e-12)[0]


def gaps_in(difference: Floats, slack: Floats) -> Floats:
    """By how much more than rounding each loop through a study's first arm fails to add up."""
    by_way_of_first = difference[..., :1] + difference[..., :1, :]
    return np.abs(difference - by_way_of_first) - 1.001 * (slack + slack[..., :1] + slack[..., :1, :])


def _sign_slip(difference: Floats, slack: Floats, within: Floats | float) -> tuple[int, int] | None:
    """The pair of arms whose effect, turned round, would bring every gap within this."""
    worst = np.unravel_index(gaps_in(difference, slack).argmax(), difference.shape)
    remaining = {}
    for a, b in combinations((0, *map(int, worst)), 2):
        turned = difference.copy()
        turned[[a, b], [b, a]] *= -1
        remaining[a, b] = (gaps_in(turned, slack) - within).max()
    pair = min(remaining, key=remaining.__getitem__)
    return pair if remaining[pair] <= 0 else None


def judged_gap(
    rows: Rows, study: Ints, names: Array, difference: Floats, slack: Floats, variance: Floats
) -> Problem | Note:
    se = np.sqrt((variance + variance[:, :1] + variance[:1]) / 3)  # typical of each loop
    gaps = gaps_in(difference, slack) / np.where(se > 0, se, np.inf)
    a, b = np.unravel_index(gaps.argmax(), gaps.shape)
    name, is_fair = rows.text("study")[study[0]], gaps[a, b] <= FAIR_GAP_IN_SES
    slip = _sign_slip(difference, slack, (gaps[a, b] / 5 if is_fair else FAIR_GAP_IN_SES) * se)
    by_way_of_first = difference[a, 0] + difference[0, b]
    found = (
        f'the effects do not add up: "{names[a]}" against "{names[b]}" is {difference[a, b]:.3g}, but by way of '
        f'"{names[0]}" it is {by_way_of_first:.3g}'
    )
    if is_fair and slip is None:
        size = abs(difference[a, b] - by_way_of_first) / se[a, b]
        text = (
            f'In study "{name}", {found}. The gap is {size:.2g} of a standard error, and was shared among the effects '
            "by their variances."
        )
        return (Caution if gaps[a, b] > NOTABLE_GAP_IN_SES else Note)("effects_reconciled", text, [name])
    if slip is not None:
        remedy = (
            f'Check each sign, above all that of "{names[slip[0]]}" against "{names[slip[1]]}": an effect is the first '
            "minus the second."
        )
    else:
        remedy = (
            "The gap is over half a standard error. Check the values. If they are from separate models, keep only "
            f"the rows against the control, and {REMEDY}."
        )
    if "ratio" not in rows and (rows["effect"][study] > 0).all():
        remedy += " If these are ratios, enter their logs."
    return rows.problem(study.tolist(), "effect", found, remedy)
