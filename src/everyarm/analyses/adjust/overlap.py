"""How far a target population reaches beyond the patients."""

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.tables import Table, Types
from everyarm.core.words import in_words
from everyarm.data.populations import Studies

TAILS = 0.05, 0.95  # and not the least and greatest, each of which is one patient's
NEAR = 0.25  # in SDs. A simulated shape spills a little past a floor, such as one positive node
MUCH_OUTSIDE = 0.1
LIMITS = {
    "patients_low": "Patients, 5th centile",
    "patients_high": "Patients, 95th",
    "target_low": "Target, 5th centile",
    "target_high": "Target, 95th",
}
TYPES: Types = {"covariate": "label", **dict.fromkeys(LIMITS, "number"), "outside": "share"}


def overlap_table(studies: Studies, patients: Floats, target: Floats, name: str) -> Table:
    """The `patients` and the simulated `target` are both (patients, covariates)."""
    sd = patients.std(axis=0)
    step = 10 ** np.floor(np.log10(np.where(sd > 0, sd, 1) / 2))
    centiles = np.vstack([np.quantile(one, TAILS, axis=0) for one in (patients, target)])
    centiles = np.where(studies.is_binary, np.nan, (np.round(centiles / step) * step).round(12))
    outside = ((target < patients.min(axis=0) - NEAR * sd) | (target > patients.max(axis=0) + NEAR * sd)).mean(axis=0)
    columns = {"covariate": studies.covariates, **dict(zip(LIMITS, centiles)), "outside": outside}
    about = Note(
        "about_overlap",
        "Centiles are rounded. Outside: the share of the target that lies beyond every patient, by over a quarter of "
        "their SD. Where only summaries of the target are known, its spread is simulated from them.",
    )
    return Table(f'Overlap with the population of "{name}"', columns, TYPES, (about,), headers=LIMITS)


def overlap_notes(overlap: Table) -> Notes:
    rows = [row for row in overlap.rows() if row["outside"] > MUCH_OUTSIDE]
    if not rows:
        return ()
    shares = in_words(f'{row["outside"]:.0%} for "{row["covariate"]}"' for row in rows)
    text = f"Part of the target lies beyond every patient: about {shares}. No patient's outcome speaks for that part."
    return (Caution("poor_overlap", text),)
