"""Missing SDs, taken from the arms that report theirs (Furukawa et al. 2006)."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.notes import Caution, Note
from everyarm.core.words import quoted
from everyarm.families.continuous import CONTINUOUS
from everyarm.families.scores import CHANGE, SCORE_TYPE, SD_OF_ONE_SCALE
from everyarm.readers.rows import Rows
from everyarm.readers.vocabulary import key_of

SCALE_KEYS = "scale", "instrument", "scalename", "ratingscale", "questionnaire", "tool", "measure", "unit", "units"


class Donors(NamedTuple):
    """The arms whose SDs are alike: those of one study, or else those on one scale with one kind of score."""

    study: str | None = None
    scale: str = ""
    is_change: bool = False


def _scales(rows: Rows) -> dict[str, str]:
    columns = {key_of(name): column for name, column in rows.named_covariates().items()}
    column = next((columns[key] for key in SCALE_KEYS if key in columns), ())
    return {study: text.casefold() for study, text in zip(rows.text("study"), column) if text}


def _donors(rows: Rows) -> Iterator[tuple[Donors, Donors]]:
    scales, kinds = _scales(rows), rows.named_covariates().get(SCORE_TYPE, [""] * len(rows))
    for study, kind in zip(rows.text("study"), kinds):
        yield Donors(study), Donors(None, scales.get(study, ""), kind == CHANGE)


def _note(donors: Donors, sd: float, studies: list[str]) -> Note:
    if donors.study is not None:
        text = f'A missing SD in "{donors.study}" was taken as {sd:.3g}, from its other arms.'
    else:
        alike = f' on the scale "{donors.scale}"' if donors.scale else ""
        kind = " of change scores" if donors.is_change else ""
        text = (
            f"The missing SDs of {quoted(studies, most=12)} were taken as {sd:.3g}, pooled from the other "
            f"studies{kind}{alike}."
        )
        if not donors.scale:
            return Caution(SD_OF_ONE_SCALE, f"{text} That assumes one scale for all.", studies)
    return Caution("sd_imputed", text, studies)


def with_imputed_sds(files: list[Rows]) -> tuple[list[Rows], list[Note]]:
    sums: defaultdict[Donors, Floats] = defaultdict(lambda: np.zeros(2))
    for rows in (rows for rows in files if rows.family is CONTINUOUS):
        for pair, sd, n in zip(_donors(rows), rows["sd"].tolist(), rows["n"].tolist()):
            for donors in pair if sd > 0 and n > 1 else ():
                sums[donors] += (n - 1) * sd**2, n - 1
    pooled = {donors: float(np.sqrt(squares / freedom)) for donors, (squares, freedom) in sums.items()}

    completed, takers = [], defaultdict[Donors, dict[str, None]](dict)
    for rows in files:
        if rows.family is CONTINUOUS:
            sd, pairs = rows["sd"].copy(), list(_donors(rows))
            for row in np.flatnonzero(np.isnan(sd) & ~np.isnan(rows["mean"] + rows["n"])):
                if nearest := next(filter(pooled.__contains__, pairs[row]), None):
                    sd[row] = pooled[nearest]
                    takers[nearest][rows.text("study")[row]] = None
            rows = rows.having(sd=rows.cells["sd"].holding(sd))
        completed.append(rows)
    notes = [_note(donors, pooled[donors], list(studies)) for donors, studies in takers.items()]
    return completed, notes or [
        Note("option_unused", "`impute_sd` was not used, since no missing SD had others like it.")
    ]
