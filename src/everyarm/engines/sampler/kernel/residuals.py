"""The exact likelihood, and how far each site falls short of it.

Beside the symbols of the package's docstring:

    f, g         the link's tabulated functions: the logs of the risk and of its complement, or η and −exp(η) for rates
    a, b         a counted row's events, and its non-events (1 for a rate). Both are 0 for a normal row
"""

from everyarm.core.arrays import Floats
from everyarm.engines.sampler.kernel import structures as at
from everyarm.engines.sampler.kernel.compiler import step
from everyarm.engines.sampler.kernel.lanes import Lanes, exp, filled, lanes_at, look_up, total, where
from everyarm.engines.sampler.kernel.ordered import cubic_at, ordered_loglik, place_in_table
from everyarm.engines.sampler.kernel.structures import (
    CONSTANT,
    COUNTED,
    F_WEIGHT,
    G_WEIGHT,
    LANES,
    MOVED,
    NOW,
    OFFSET,
    POWER,
    PRECISION,
    ROLE,
    SHIFT,
    Plan,
    Workspace,
)
from everyarm.engines.sampler.likelihoods import TABLE_STEPS

STEP = 1e-3  # in η, for an ordered row's derivatives


@step
def _cubic(plan: Plan, rows: slice, x: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """Where x = η + o lies in its piece of the table, and that piece's coefficients. Returns t, c₀, c₁, c₂ and c₃.

    a·f(x) + b·g(x) ≈ c₀ + c₁·t + c₂·t² + c₃·t³
    """
    piece, t = place_in_table(x)
    a, b = plan.rows[F_WEIGHT][rows], plan.rows[G_WEIGHT][rows]
    f, g = look_up(plan.f_table, piece), look_up(plan.g_table, piece)
    return t, a * f[0] + b * g[0], a * f[1] + b * g[1], a * f[2] + b * g[2], a * f[3] + b * g[3]


@step
def site_and_loglik(plan: Plan, work: Workspace, version: int, rows: slice, eta: Lanes) -> tuple[Lanes, Lanes]:
    """Under this version of the sites and the cut points, each times its power. A normal row's site is exact.

    k + h·η − w·η²/2,   and α·(a·f(η + o) + b·g(η + o)), or an ordered row's
    """
    sites, x = work.sites[version], eta + plan.rows[OFFSET][rows]
    site = sites[CONSTANT][rows] + eta * (sites[SHIFT][rows] - sites[PRECISION][rows] * eta / 2)
    if len(plan.crude_cuts):
        loglik = ordered_loglik(plan, work.cuts[version], rows, x)
    else:
        t, c0, c1, c2, c3 = _cubic(plan, rows, x)
        loglik = c0 + t * (c1 + t * (c2 + t * c3))
    power = look_up(work.roles, plan.rows[ROLE][rows])[POWER]
    return power * site, power * where(plan.rows[COUNTED][rows] > 0, loglik, site)


@step
def sum_residuals(plan: Plan, work: Workspace, version: int, eta: Floats, by_study: Floats) -> float:
    """Set each study's residual Rₛ, and return their sum R.

    Rₛ = Σ [αᵢ·ℓᵢ(ηᵢ) − (kᵢ + hᵢ·ηᵢ − wᵢ·ηᵢ²/2)],   over its counted rows
    """
    overall = filled(0.0)
    for bundle in range(len(plan.slot_start) - 1):
        residual = filled(0.0)
        for slot in range(plan.slot_start[bundle], plan.slot_start[bundle + 1]):
            rows = lanes_at(slot)
            site, loglik = site_and_loglik(plan, work, version, rows, eta[rows])
            residual += plan.rows[COUNTED][rows] * (loglik - site)
        by_study[lanes_at(bundle)] = residual
        overall += residual
    return total(overall)


@step
def _tally_tabulated(plan: Plan, rows: slice, x: Lanes, tally: Floats) -> tuple[Lanes, Lanes, Lanes]:
    """Add exp(f(x)), a risk or an expected count, but at most exp(100). Returns ℓ, ℓ′ and ℓ″."""
    log_fitted = cubic_at(plan.f_table, x)
    tally[at.FITTED][rows] += exp(where(log_fitted > 100, 100.0, log_fitted))
    t, c0, c1, c2, c3 = _cubic(plan, rows, x)
    slope, curvature = c1 + t * (2 * c2 + 3 * t * c3), 2 * c2 + 6 * t * c3
    return c0 + t * (c1 + t * (c2 + t * c3)), slope * TABLE_STEPS, curvature * TABLE_STEPS**2


@step
def _tally_ordered(plan: Plan, cuts: Floats, rows: slice, x: Lanes, tally: Floats) -> tuple[Lanes, Lanes, Lanes]:
    """Add the chance of reaching each threshold. Returns ℓ, and ℓ′ and ℓ″ by central differences."""
    for threshold in range(len(plan.crude_cuts)):
        tally[at.FITTED + threshold][rows] += cubic_at(plan.chances, x - cuts[threshold + 1, 0])
    here = slope = curvature = filled(0.0)
    for side in range(-1, 2):
        value = ordered_loglik(plan, cuts, rows, x + side * STEP)
        here = here if side else value
        slope = slope + value * (side / (2 * STEP))
        curvature = curvature + value * ((1 if side else -2) / STEP**2)
    return here, slope, curvature


@step
def add_to_tally(plan: Plan, work: Workspace, tally: Floats) -> None:
    """The sums from which warm-up refits the sites, and from which the deviance follows. Each row's gain

        1,  u,  u²,  ℓ(η),  ℓ′(η),  u·ℓ′(η),  ℓ″(η),  and its fitted values

    Here u is η less how far the cut points have moved its site, and ℓ is 0 for a normal row.
    """
    for slot in range(tally.shape[1] // LANES):
        rows = lanes_at(slot)
        eta = work.eta[NOW][rows]
        if len(plan.crude_cuts):
            value, slope, curvature = _tally_ordered(plan, work.cuts[NOW], rows, eta + plan.rows[OFFSET][rows], tally)
        else:
            value, slope, curvature = _tally_tabulated(plan, rows, eta + plan.rows[OFFSET][rows], tally)
        unmoved = eta - work.sites[NOW, MOVED][rows]
        tally[at.COUNT][rows] += 1
        tally[at.ETA][rows] += unmoved
        tally[at.ETA_SQUARED][rows] += unmoved * unmoved
        tally[at.LOGLIK][rows] += value
        tally[at.SLOPE][rows] += slope
        tally[at.ETA_SLOPE][rows] += unmoved * slope
        tally[at.CURVATURE][rows] += curvature
