"""`Data` as rows again, to be joined or reshaped. Its numbers never become text, and so come back as they were."""

from collections.abc import Iterator

import numpy as np

from everyarm.core.arrays import Array, Floats
from everyarm.core.errors import InputError, refusal
from everyarm.data.dataset import Data
from everyarm.families.catalogue import FAMILIES
from everyarm.families.estimates import CONTRAST
from everyarm.families.survival.family import SURVIVAL, as_read, patients_of
from everyarm.readers.one_file import NOTHING_LEFT, File
from everyarm.readers.repeats import selectable_columns
from everyarm.readers.rows import Cells, Rows, arms_of, texts
from everyarm.readers.spec import ReadSpec


def as_file(data: Data, spec: ReadSpec, *, is_joined: bool) -> File:
    data = as_read(data)
    kept = data.keep(~arms_of(data, spec.exclude))
    if not kept.studies:
        raise InputError(NOTHING_LEFT)
    if kept.has_contrasts and data.measure and spec.measure not in (None, data.measure):
        raise refusal(f"the input's effects are {data.measure}, not {spec.measure}", "Leave `measure` out.")
    parts = [_rows(part, spec.measure, name_of(data) if is_joined else None) for part in _runs_of_one_kind(kept)]
    return File(
        parts=parts,
        origins=data.origins,
        studies=set(data.studies),
        treatments=set(data.treatments),
        selectable=list(map(selectable_columns, parts)),
        problems=[],
        notes=list(data.notes),
        adjusted=data.adjusted,
    )


def name_of(data: Data) -> str:
    return " + ".join(origin.name for origin in data.origins) or "Data"


def _runs_of_one_kind(data: Data) -> Iterator[Data]:
    """So that the studies keep their order."""
    run = np.cumsum(np.r_[False, data.kind[1:] != data.kind[:-1]])
    return (data.keep(run == number) for number in range(run[-1] + 1))


def _rows(data: Data, given: str | None, file: str | None) -> Rows:
    family, count = FAMILIES[data.kind[0]], len(data.study)

    def cells(role: str, text: Array, number: Floats) -> Cells:
        return Cells(text, np.full(count, role, dtype=object), number)

    labels = {
        "study": texts(data.studies)[data.study],
        "treatment": texts(data.treatments)[data.treatment],
        "keep_apart": texts(["yes"] * count),
        "randomised": texts(np.where(data.randomised, "yes", "no")),
    }
    numbers = {name: column for name, column in data.values.items() if not np.isnan(column).all()}
    return Rows(
        kind=family.name,
        cells={role: cells(role, text, np.full(count, np.nan)) for role, text in labels.items()}
        | {role: cells(role, np.full(count, "", dtype=object), number) for role, number in numbers.items()},
        lines=np.zeros(count, dtype=int),
        file=file,
        covariates={
            name if name in data.ratings else f"covariate: {name}": column for name, column in data.covariates.items()
        },
        covariances=data.covariances,
        chosen=frozenset(numbers),
        measure=data.measure or (given if family is CONTRAST else None),
        patients=texts(list(patients_of(data).values())) if family is SURVIVAL else None,
    )
