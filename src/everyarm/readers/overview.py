"""What a data set holds, and its canonical rows."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from everyarm.core.files import as_csv, write_new
from everyarm.core.notes import note_details
from everyarm.core.tables import tables_as_json
from everyarm.data.dataset import Data
from everyarm.data.rating_names import TOPICS
from everyarm.families.catalogue import FAMILIES, MEASURES, families_of
from everyarm.families.categories import reached_column, thresholds_of
from everyarm.families.estimates import CONTRAST
from everyarm.families.events import has_events, has_non_events
from everyarm.families.family import Family
from everyarm.families.measures import RMST
from everyarm.families.normal import ArmEstimates
from everyarm.families.survival.describing import tables_of_times
from everyarm.families.survival.family import SURVIVAL, as_read, has_rows, patients_of
from everyarm.readers.ordered.columns import stated_headers
from everyarm.readers.ordered.series import STATED
from everyarm.readers.patients.arms import RECONSTRUCTED
from everyarm.readers.rating_columns import rating_columns
from everyarm.readers.vocabulary import DECLARED, PROVENANCE, key_of, names_a_value

# Reading these again would apply them again.
CONVERTED_ONCE = {
    key for role in ("icc", "cluster_size", "total_clusters", "reverse", "keep_apart") for key in DECLARED[role]
}


def _can_borrow(data: Data) -> str:
    if data.randomised.all():
        return "no: there are no single-arm studies"
    if data.has_contrasts:
        return "no: it needs arms, not contrasts"
    for family in families_of(data):
        if not family.borrowing_links:
            return f"no: arms of {family.name} data cannot be compared across studies"
    return "yes"


def _applicable(data: Data) -> dict[str, str]:
    """For each analysis, "yes" or the reason why not."""
    if not data.randomised.any():
        return dict.fromkeys(("nma", "bayes", "borrow"), "no: no study is a randomised comparison")
    is_split = data.keep(data.randomised).group.any()
    linked = "no: the trials fall into separate groups; pick one with `group`" if is_split else "yes"
    return {"nma": linked, "bayes": linked, "borrow": _can_borrow(data)}


def _reporting(data: Data) -> list[dict[str, Any]]:
    """How many studies report each threshold, from the easiest."""
    return [
        {"threshold": name, "studies": len(data.study_names(~np.isnan(data[reached_column(name)])))}
        for name in thresholds_of(data)
    ]


def overview(data: Data) -> dict[str, Any]:
    sizes, known = data.sizes[data.study], not np.isnan(data["n"]).any()
    designs = Counter(design for design, randomised in zip(data.designs, data.randomised[data.first_arm]) if randomised)
    return {
        "format": 1,
        "files": [asdict(origin) for origin in data.origins],
        "kinds": sorted(data.kinds),
        **({"thresholds": _reporting(data)} if thresholds_of(data) else {}),
        **(tables_as_json(tables_of_times(data)) if has_rows(data) else {}),
        "measure": data.measure,
        "studies": len(data.studies),
        "arms": len(data.study),
        "patients": int(data["n"].sum()) if known else None,
        "treatments": list(data.treatments),
        "designs": [
            {"treatments": [data.treatments[at] for at in design], "studies": count}
            for design, count in designs.most_common()
        ],
        "groups": data.groups,
        "single_arm_studies": data.study_names(sizes == 1),
        "not_randomised": data.study_names(~data.randomised & (sizes > 1)),
        "zero_cells": data.study_names(~has_events(data) | ~has_non_events(data)),
        "covariates": list(data.covariates),
        "ratings": list(data.ratings),
        "analyses": _applicable(data),
        "notes": [str(note) for note in data.notes],
        "note_details": note_details(data.notes),
    }


def canonical_columns(data: Data) -> dict[str, dict[str, list[Any]]]:
    """For each kind of study, columns that `read` would turn into the same data."""
    data = as_read(data)
    return {kind: _columns(data.keep(data.kind == kind), FAMILIES[kind]) for kind in sorted(data.kinds)}


def canonical_files(data: Data) -> dict[str, bytes]:
    """Those columns as CSV."""
    return {kind: as_csv([columns, *zip(*columns.values())]) for kind, columns in canonical_columns(data).items()}


def write_canonical(data: Data, path: Path) -> None:
    files = canonical_files(data)
    names = {kind: path.with_stem(f"{path.stem}-{kind}") if len(files) > 1 else path for kind in files}
    write_new({names[kind]: content for kind, content in files.items()})


def _columns(data: Data, family: Family) -> dict[str, list[Any]]:
    names = np.array(data.treatments, dtype=object)[data.treatment]
    studies = np.array(data.studies, dtype=object)[data.study]
    if family is CONTRAST:
        rows, second = data.arm_pairs
        effect, variance = ArmEstimates(data, data["estimate"], data["se"] ** 2, np.zeros(len(names))).pairs()
        heading = "effect" if data.measure is None else MEASURES[data.measure].heading
        columns = {
            "study": studies[rows],
            "treatment1": names[rows],
            "treatment2": names[second],
            heading: effect,
            "se": np.sqrt(variance),
        }
    elif family is SURVIVAL:
        arms = list(patients_of(data).values())
        rows = np.repeat(np.arange(len(arms)), list(map(len, arms)))
        columns = {
            "study": studies[rows],
            "treatment": names[rows],
            "time": np.concatenate([one.time for one in arms]),
            "event": 1 * np.concatenate([one.event for one in arms]),
        }
        if any(marks := [one.is_reconstructed for one in arms]):
            columns[RECONSTRUCTED] = np.where(marks, "yes", "no")[rows]
        columns |= {"measure": np.full(len(rows), data.measure)} if data.measure == RMST.name else {}
    else:
        rows = np.arange(len(names))
        columns = {"study": studies, "treatment": names} | {name: data[name] for name in family.columns}
        headers = stated_headers(thresholds_of(data), has_covariates=bool(data.covariates))
        columns |= {header: data[reached_column(name)] for name, header in headers.items()}
        if "n" not in columns and not np.isnan(data["n"]).all():
            columns["n"] = data["n"]
        if data.measure not in (None, family.usual_measure.name):
            heading = "effect_measure" if "measure" in data.covariates else "measure"
            columns[heading] = np.full(len(rows), data.measure)
    if not np.isnan(data["follow_up"]).all():
        columns["follow_up"] = data["follow_up"][rows]
    if (~data.randomised & (data.sizes[data.study] > 1)).any():
        columns["randomised"] = np.where(data.randomised[rows], "yes", "no")
    if data.is_repeat.any():
        columns["keep_apart"] = np.where(data.study_total(data.is_repeat)[rows] > 0, "yes", "no")
    could_rate = {*rating_columns(data.covariates, data.study), *TOPICS}
    for name, column in data.covariates.items():
        could_be_misread = (
            name in columns or bool(STATED.match(name)) or names_a_value(key_of(name)) or key_of(name) in CONVERTED_ONCE
        )
        could_be_misread |= name in could_rate.difference(data.ratings)
        columns[f"covariate: {name}" if could_be_misread else name] = column[rows]
    if data.adjusted:
        from everyarm.readers.adjusted.in_tables import as_cell

        records = {one.study: as_cell(one) for one in data.adjusted}
        columns[PROVENANCE] = np.array([records.get(study, "") for study in studies[rows]], dtype=object)
    return {name: [_cell(value) for value in column.tolist()] for name, column in columns.items()}


def _cell(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    if np.isnan(value):
        return None
    return int(value) if value.is_integer() else value
