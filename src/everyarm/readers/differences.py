"""Rows that give each arm's difference from a baseline arm, turned into the arms' own estimates."""

from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.errors import InputError, Problem, each_of
from everyarm.core.notes import Note
from everyarm.readers.rows import Rows
from everyarm.readers.shared_control import EQUAL_ARMS, REMEDY, covariance_notes, shared_covariance
from everyarm.readers.vocabulary import OF_ARM, OF_CONTRAST, key_of

WIDEST_RATIO = 10_000  # of two standard errors that share a control


def _without_baselines(rows: Rows) -> InputError:
    values, treatments = (rows.cells[role].header[0] for role in ("difference", "treatment"))
    spread = rows.cells["se"].header[0]
    as_own = {"estimate": values} | ({"se_squared": spread} if key_of(spread) in OF_CONTRAST["variance"] else {})
    as_effect = {"effect": values} if key_of(values) in OF_ARM["difference"] else {}
    readings = [as_own] if "ratio" not in rows else []
    readings += [as_effect | {"treatment1": treatments}, as_effect | {"covariate": treatments}]
    remedy = (
        "Give one baseline row, with NA, beside the other arms. Or say with `column` that the values are the arms' own "
        "(estimate); that each is of its treatment against a common control (treatment1); or that all are of one "
        "comparison (covariate). If each row has both of its treatments, name their columns as treatment1=HEADER and "
        "treatment2=HEADER."
    )
    found = "no study has a baseline row, so it is unclear what the values are compared with"
    return InputError(Problem(found, remedy, column=values, file=rows.file, choices=each_of("column", readings)))


def _baseline_variance(rows: Rows, study: list[int], baseline: int) -> float:
    stated = rows["baseline_variance"][study] if "baseline_variance" in rows else np.empty(0)
    return float(next(iter(stated[~np.isnan(stated)]), rows["se"][baseline] ** 2))


def _with_baseline(covariance: Floats, position: int) -> Floats:
    """The centred covariance of all the arms."""
    padded = np.insert(np.insert(covariance, position, 0, axis=0), position, 0, axis=1)
    centre = np.eye(len(padded)) - 1 / len(padded)
    return centre @ padded @ centre


def differences_as_arms(rows: Rows, correlation: float | None) -> tuple[Rows, list[Problem], list[Note]]:
    """The baseline arm's own variance is the covariance of the differences."""
    difference, se, sizes = rows["difference"], rows["se"], rows.given("size")
    if len(rows) and not np.isnan(difference).any():
        raise _without_baselines(rows)
    estimate, variance, problems = np.nan_to_num(difference), se**2, []
    covariances: dict[str, Floats] = {}
    from_sizes, assumed = list[str](), list[str]()
    for study in rows.grouped("study"):
        baselines = [row for row in study if np.isnan(difference[row])]
        others = [row for row in study if row not in baselines]
        if len(baselines) != 1 or not others:
            found = (
                f"{len(baselines)} of its {len(study)} rows lack a difference"
                if len(study) > 1
                else "it has only one row"
            )
            problems.append(
                rows.problem(study, "difference", found, "Give one baseline row, with NA, beside the other arms.")
            )
            continue
        [baseline], name = baselines, rows.text("study")[study[0]]
        shared = variance[others[0]] / 2 if len(others) == 1 else _baseline_variance(rows, study, baseline)
        if len(others) > 1 and not shared > 0:
            covariance = shared_covariance(se[others], sizes[others], sizes[baseline], correlation)
            if se[others].max() > WIDEST_RATIO * se[others].min():
                problems.append(
                    rows.problem(study, "se", "no trial can have these standard errors together", "Check them.")
                )
            if covariance is not None and not np.isnan(covariance).any():
                covariances[name] = _with_baseline(covariance, study.index(baseline))
                variance[study] = np.diag(covariances[name])
                (assumed if np.isnan(sizes[study]).any() else from_sizes).append(name)
                continue
            remedy = (
                "Enter that arm's own standard error (for ratios, that of the log, under log_se), or in BUGS its "
                f"variance V. Or {REMEDY}."
            )
            found = "the baseline arm of a multi-arm study has no variance"
            problems.append(rows.problem(baselines, "se", found, remedy, EQUAL_ARMS if correlation is None else ()))
        elif len(others) > 1 and (variance[others] <= shared).any():
            found = "the baseline arm's standard error reaches that of a difference"
            problems.append(rows.problem(study, "se", found, "Enter the baseline arm's own, which is the smaller."))
        variance[others], variance[baseline] = variance[others] - shared, shared
    estimates = rows.cells["difference"].holding(estimate)
    errors = rows.cells["se"].holding(np.sqrt(np.abs(variance)))
    notes = list(covariance_notes(from_sizes, assumed, correlation))
    return replace(rows.having(estimate=estimates, se=errors), covariances=covariances), problems, notes
