"""Rows of ordered categories, and how the sites follow their cut points.

Beside the symbols of the package's docstring:

    cⱼ, ĉⱼ       the cut points, which start at 0 and rise by the gaps, and their crude estimates
    aᵢⱼ          how far row i's own estimate of η follows cⱼ
    F            the inverse link, which is symmetric
"""

from everyarm.core.arrays import Floats
from everyarm.engines.sampler.kernel.compiler import step
from everyarm.engines.sampler.kernel.lanes import Lanes, filled, floor, lanes_at, log, look_up, total, where
from everyarm.engines.sampler.kernel.structures import CONSTANT, LANES, MOVED, PRECISION, SHIFT, Plan, Workspace
from everyarm.engines.sampler.likelihoods import TABLE_REACH, TABLE_STEPS

NO_CUT = 1e6  # so far out that nobody lies beyond it


@step
def place_in_table(x: Lanes) -> tuple[Lanes, Lanes]:
    """The piece j of a table, and t = (x + TABLE_REACH)·TABLE_STEPS − j.

    That puts t in [0, 1), except that the first and last pieces extend forever.
    """
    position = (x + TABLE_REACH) * TABLE_STEPS
    last = 2.0 * TABLE_REACH * TABLE_STEPS - 1
    piece = floor(where(position > 0, where(position < last, position, last), 0.0))  # a NaN gets the first piece
    return piece, position - piece


@step
def cubic_at(pieces: Floats, x: Lanes) -> Lanes:
    """c₀ + c₁·t + c₂·t² + c₃·t³, in the piece that holds x."""
    piece, t = place_in_table(x)
    c0, c1, c2, c3 = look_up(pieces, piece)
    return c0 + t * (c1 + t * (c2 + t * c3))


@step
def ordered_loglik(plan: Plan, cuts: Floats, rows: slice, x: Lanes) -> Lanes:
    """ℓ = Σ r·log(F(x − lower cut) − F(x − upper cut)), over categories of r patients, where x is η with its offset.

    Each difference is taken in the smaller tail. At either end it is one tail, whose log is in the link's own table.
    """
    loglik = filled(0.0)
    for category in range(len(plan.category_patients)):
        patients = plan.category_patients[category][rows]
        if total(patients) == 0:
            continue
        high, low = x - cuts[category, 0], x - look_up(cuts, plan.category_upper[category][rows])[0]
        is_upper_tail = high + low > 0
        high, low = where(is_upper_tail, 0 - low, high), where(is_upper_tail, 0 - high, low)
        log_chance = cubic_at(plan.f_table, high)
        if 0 < category < len(plan.crude_cuts):
            between = cubic_at(plan.chances, high) - cubic_at(plan.chances, low)
            log_chance = where(low < -NO_CUT / 2, log_chance, log(where(between < 1e-300, 1e-300, between)))
        loglik += patients * log_chance
    return loglik


@step
def set_sites(plan: Plan, tuned: Floats, work: Workspace, point: int, version: int) -> None:
    """Set the point's cut points, and move each site by sᵢ = Σⱼ aᵢⱼ·(cⱼ − ĉⱼ), which is 0 without any.

    h′ = h + w·s,   k′ = k − h·s − w·s²/2
    """
    cuts, sites, thresholds = work.cuts[version, :, 0], work.sites[version], len(plan.crude_cuts)
    first_gap = len(plan.transform) - plan.gaps
    cuts[0], cuts[1] = -NO_CUT, 0.0
    for at in range(1, thresholds):
        cuts[at + 1] = cuts[at] + work.values[point, first_gap + at - 1] if plan.gaps else plan.crude_cuts[at]
    cuts[thresholds + 1] = NO_CUT
    for slot in range(tuned.shape[1] // LANES):
        rows, moved = lanes_at(slot), filled(0.0)
        for at in range(1, thresholds):
            moved += plan.follows[at][rows] * (cuts[at + 1] - plan.crude_cuts[at])
        w, h = tuned[PRECISION][rows], tuned[SHIFT][rows]
        sites[PRECISION][rows], sites[SHIFT][rows], sites[MOVED][rows] = w, h + w * moved, moved
        sites[CONSTANT][rows] = tuned[CONSTANT][rows] - moved * (h + w * moved / 2)
