"""What the reader of a borrowing fit has to know."""

from collections.abc import Iterator, Sequence

import numpy as np

from everyarm.analyses.borrow.evidence import Evidence
from everyarm.core.arrays import Ints
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted
from everyarm.data.selection import unanchored_notes
from everyarm.families.follow_up import follow_up_notes
from everyarm.terms.baseline_arms import lying_apart, means_lie_apart
from everyarm.terms.covariates import unadjusted_notes

NO_SINGLE_ARM_STUDIES = Caution("no_single_arm_studies", "There are no single-arm studies, so nothing was borrowed.")
NOTHING_BORROWED = Note(
    "nothing_borrowed",
    "The trials borrow nothing here, so they differ from the RCT-only fit by Monte Carlo error alone.",
)


def evidence_notes(plan: Evidence, bounded_group: Ints, adjusted_for: Sequence[str] = ()) -> Iterator[Note]:
    data = plan.data
    yield from data.notes
    if plan.known_bias:
        yield plan.known_bias.note
    yield from unanchored_notes(data, plan.reference)
    yield from follow_up_notes(data, as_hazards=plan.link == "cloglog", across_studies=True)
    yield from unadjusted_notes(data, adjusted_for)
    of_reference = np.flatnonzero(data.treatment == plan.reference)
    if apart := data.study_names(lying_apart(plan.with_corrected_means, of_reference)):
        yield means_lie_apart(plan.reference_name, apart)
    if unbounded := data.treatment_names(np.flatnonzero(bounded_group)):
        yield Caution(
            "not_estimable",
            f"The data leave the outcome under {quoted(unbounded)} to the prior, so its effects are not estimable.",
        )
