"""Digitised curves, where an analysis is given them in place of patients."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from everyarm.analyses.reconstruct.verb import reconstruct
from everyarm.core.notes import Note
from everyarm.core.words import quoted
from everyarm.data.dataset import Data, Origin
from everyarm.readers.reading import read
from everyarm.readers.sheets import Opened
from everyarm.readers.sources import open_content
from everyarm.readers.spec import ReadSpec


def data_of_curves(sources: Sequence[Opened], spec: ReadSpec) -> Data:
    result = reconstruct(sources, decimal=spec.decimal)
    data = read(*open_content(result.csv(), "patients.csv"))
    arms = {(arm.study or result.default_study, arm.treatment): arm for arm in result.arms}
    in_order = [arms[data.studies[study], data.treatments[own]] for study, own in zip(data.study, data.treatment)]
    text = (
        f"{result.title} in {quoted(one.name for one in sources)} stand for the real ones. They miss no point by more "
        f"than {max(arm.curve_misses.max() for arm in result.arms):.1%} in survival."
    )
    roles = dict.fromkeys(result.time_headers, "time")
    return replace(
        data,
        patients=tuple(
            replace(arm.patients, points=np.array([arm.point_times, arm.point_survival])) for arm in in_order
        ),
        notes=(
            Note("reconstructed", text),
            *result.notes,
            *(note for note in data.notes if note.code != "events_read"),
        ),
        origins=tuple(Origin(one.name, "digitised curves", roles, None, one.encoding, one.checksum) for one in sources),
    )
