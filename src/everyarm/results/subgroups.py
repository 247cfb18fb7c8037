"""Effects at each level of a meta-regression's categorical covariates."""

from collections.abc import Callable

import numpy as np

from everyarm.data.covariates import study_covariate
from everyarm.results.fit import Fit
from everyarm.results.table import Table


def subgroups(at_level: Callable[[Fit, str, str], Fit], fit: Fit) -> Table:
    rows = []
    for name in (name for name, value in fit.model["at"].items() if isinstance(value, str)):
        covariate = study_covariate(fit.data, name)
        for level, studies in zip(covariate.levels, np.bincount(covariate.values)):
            effects = at_level(fit, name, level).table("effects")
            columns = effects.only("treatment", "estimate", "se", "lower", "upper", "not_estimable").columns
            rows += [
                {"covariate": name, "level": level, "studies": studies, **dict(zip(columns, row))}
                for row in zip(*columns.values())
            ]
    note = "Subgroups share one τ. The slopes among the parameters are the differences between them."
    return fit.new_table(
        f"Subgroups, against {fit.reference}", Table.of_rows("", rows).columns, "estimate", notes=(note,)
    )
