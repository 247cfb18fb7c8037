"""The arrays that the kernel reads and writes.

Studies go in bundles of LANES, which are worked on at once. A bundle has a slot for each arm of its largest study, and
a slot has a row for each study. Rows are ordered by bundle, slot and study. Where a study has no such arm, or there is
no study, the row is empty: it has no design, and a role whose every number is 0.
"""

from typing import NamedTuple

from everyarm.core.arrays import Floats, Ints

LANES = 4

REAL, POSITIVE, FRACTION = range(3)  # how a hyperparameter's coordinate becomes its value
OTHER_ARM, REFERENCE_ARM, CORRELATED = range(3)  # forms of random effect
LOADING, OWN, COMMON, POWER = range(4)  # a role's covariance is own·I + common·loading·loading'
PRECISION, SHIFT, CONSTANT = range(3)  # a site is constant + shift·η − precision·η²/2
MOVED = 3  # in the workspace: how far the cut points have moved a site
COUNT, ETA, ETA_SQUARED, LOGLIK, SLOPE, ETA_SLOPE, CURVATURE, FITTED = range(8)  # sums over draws, by row.
# An ordered row has a FITTED for each threshold.
GLOBAL_ACCEPTED, SWEEP_PROPOSED, SWEEP_ACCEPTED, ITERATIONS_DONE, STOP = range(5)
BINS = 16  # of a hyperparameter's proposal
GAPS_AT_ONCE = 2  # between cut points, in one proposal

# Columns of the plan's arrays
FORM, POWER_AT, SD_AT, TAU_AT, GAIN_AT, SLOPE_AT, SLOPE_UNIT_AT = range(7)  # roles
CORRELATION_AT = TAU_AT  # in a role of the CORRELATED form
LINEAR, SQUARE, EXPONENTIAL, LOGARITHMIC, INNER, RATE, LOW, HIGH, STUDENT, CENTRE, WIDTH = range(11)  # log_prior
SLOT, COEFFICIENT, SHAPE = range(3)  # design
TERM, LEFT_SHAPE, RIGHT_SHAPE = range(3)  # parts

# Rows of the plan's arrays, and of the workspace's
ROLE, COUNTED, OFFSET, F_WEIGHT, G_WEIGHT = range(5)  # rows
PULL, MEAN, SPREAD, WEIGHT, GAIN, LOGLIK_NOW, LOGLIK_PROPOSED = range(7)  # by_row
NOW, PROPOSED = range(2)  # coefficients, and the arrays after it


class Plan(NamedTuple):
    """The model, which no chain changes. An array whose name ends in `start` has one more entry, for the end."""

    slot_start: Ints  # by bundle
    term_start: Ints
    rows: Floats  # each row's role, whether it is counted, its offset, a and b
    design_start: Ints  # by slot, into the next two
    design: Ints  # each entry's slot, its coefficient, and the position in `Workspace.shapes` that multiplies it
    design_value: Floats  # in lanes
    column_start: Ints  # by coefficient, into the next
    column_entry: Ints  # of the design
    curve_dose: Floats
    curve_half: Ints  # positions in `values`
    roles: Ints  # each role's form, then positions in `values`: its power, and its variation's fields
    coefficient_sd: Ints  # positions in `values`
    values: Floats  # hyperparameters, then constants
    transform: Ints
    lowest: Floats
    log_prior: Floats  # a LogDensity for each hyperparameter
    cell_start: Ints  # by row of the coefficients' augmented precision, into the next two
    cell_column: Ints  # from the diagonal on, those that elimination can leave other than 0
    part_start: Ints  # by cell, into the next two
    parts: Ints  # a bundle's term to add to the cell, times two shapes if there are curves...
    part_value: Floats  # ...and times this, in lanes
    f_table: Floats
    g_table: Floats
    # The rest are empty unless the outcome is ordered.
    gaps: int  # between its cut points, which are the last hyperparameters. With none, the cut points stay crude
    chances: Floats  # the table of the inverse link
    category_patients: Floats  # (categories, rows), as is the next
    category_upper: Floats  # the category's upper position in `Workspace.cuts`. Its lower one is its own
    follows: Floats  # (thresholds, rows)
    crude_cuts: Floats


class Tuning(NamedTuple):
    """What warm-up learns. It changes the speed of mixing, never the posterior."""

    sites: Floats  # (3, rows)
    knots: Floats  # (hyperparameters, BINS + 1): a tail's scale, the inner quantiles, the other tail's scale
    directions: Floats  # a row for each hyperparameter: how far it and each later coordinate move with it
    projections: Floats  # the inverse, transposed: what `knots` describe, as sums of coordinates
    group_start: Ints  # by group of hyperparameters, which are proposed together
    screens: bool  # proposals on M, before the exact likelihood is looked at
    walk_share: float  # of the proposals
    sweeps: int  # over the hyperparameters, for each look at the exact likelihood
    gap_rounds: float  # over all the gaps between cut points, in each iteration
    refresh: float  # 1 proposes fresh coefficients; less is a Crank-Nicolson step
    local_every: int
    coefficient_steps: Floats  # all zero unless events are rare
    tally_every: int


class Chain(NamedTuple):
    """Where a chain stands between calls, and what it has counted."""

    coordinates: Floats
    coefficients: Floats
    eta: Floats  # less each row's offset
    tally: Floats  # (sums, rows)
    status: Floats


class Workspace(NamedTuple):
    """Scratch space. The first five hold three points: the current one, the sweep's, and a trial."""

    coordinates: Floats
    values: Floats
    log_prior: Floats  # of each coordinate
    factor: Floats  # the coefficients' augmented precision after elimination, its rows padded to whole sets of lanes
    log_marginal: Floats
    roles: Floats  # and a last one for empty rows
    shapes: Floats  # 1, and then each curve's
    terms: Floats  # each bundle's collapsed precision and shift, in lanes
    factor_mean: Floats  # by study
    by_row: Floats
    coefficients: Floats  # current and proposed, as are the rest
    coefficient_z: Floats
    cuts: Floats  # between a first and a last that stand for none, as the first column of a table
    sites: Floats  # the tuned ones, moved with those cut points
    eta: Floats
    z: Floats
    residual: Floats  # by study
