"""Arms' totals as `Data`, so that the rules of every other network apply to them."""

from collections.abc import Mapping, Sequence

import numpy as np

from everyarm.data.dataset import Data
from everyarm.data.provenance import Totals
from everyarm.families.catalogue import FAMILIES, VALUES


def data_of_totals(
    studies: Mapping[str, Totals], treatments: Sequence[str], kind: str, also: Sequence[str] = ()
) -> Data:
    """The arms stay in the order given. They keep their family's columns, and any that are `also` wanted."""
    arms = [arm for totals in studies.values() for arm in totals.values()]
    study = np.repeat(np.arange(len(studies)), list(map(len, studies.values())))
    wanted = *FAMILIES[kind].columns, *also
    return Data(
        studies=tuple(studies),
        treatments=tuple(treatments),
        study=study,
        treatment=np.array([treatments.index(name) for totals in studies.values() for name in totals]),
        kind=np.full(len(arms), kind),
        randomised=np.bincount(study)[study] > 1,
        values={
            name: np.array([arm.get(name, np.nan) if name in wanted else np.nan for arm in arms], dtype=float)
            for name in VALUES
        },
    )
