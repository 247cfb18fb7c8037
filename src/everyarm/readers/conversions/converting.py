"""The conversions that work on whole studies, in the order that they need."""

from collections.abc import Iterator, Sequence

import numpy as np

from everyarm.core.notes import Note
from everyarm.core.words import quoted
from everyarm.data.dataset import Data
from everyarm.readers.conversions.clusters import design_effects, of_each_arm, with_design_effects
from everyarm.readers.conversions.dependence import as_effects, with_crossovers
from everyarm.readers.conversions.missing_participants import with_assumption
from everyarm.readers.conversions.scores import with_reversals, with_score_types
from everyarm.readers.reshaping import pool_repeated_arms
from everyarm.readers.rows import Rows, arms_of, number_by_study, studies_marked
from everyarm.readers.spec import ReadSpec
from everyarm.readers.suspicions import suspicions
from everyarm.readers.vocabulary import CROSSOVER


def _apart_notes(data: Data) -> Iterator[Note]:
    if studies := data.study_names(data.is_repeat):
        text = f"Arms with the same treatment were kept apart in {quoted(studies, most=12)}."
        yield Note("arms_kept_apart", text, studies)


def converted(data: Data, files: list[Rows], spec: ReadSpec, to_reverse: Sequence[str]) -> Data:
    crossovers = studies_marked(files, "crossover", CROSSOVER)
    data = with_reversals(with_score_types(data), files, to_reverse)
    # A crossover trial's arms are the same patients, so they can be pooled only once their covariance is known.
    data = pool_repeated_arms(data, spec.merge, among=~arms_of(data, crossovers))
    effects, cluster_notes = design_effects(data, files, spec.icc)
    own = number_by_study(files, "correlation")
    data, correlation = with_crossovers(data, arms_of(data, crossovers), own, spec.crossover_correlation)
    data, arms, values, inflation = with_assumption(data, spec, of_each_arm(data, effects))
    data = as_effects(data, arms | ~np.isnan(correlation), values, inflation, correlation, spec.merge)
    data = pool_repeated_arms(data, spec.merge)
    # Design effects come last: counts are rounded once, after pooling, and suspicions need the real sizes.
    data = data.noting(*(note for note in (*_apart_notes(data), *suspicions(data)) if note not in data.notes))
    return with_design_effects(data.noting(*cluster_notes), effects)
