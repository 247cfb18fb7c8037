"""Cluster-randomised trials, at their effective sizes."""

from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Floats
from everyarm.core.errors import InputError, Problem
from everyarm.core.notes import Caution, Note, studies_noted
from everyarm.core.words import quoted, range_in_words
from everyarm.data.dataset import Data
from everyarm.families.catalogue import families_of
from everyarm.families.effective_sizes import FAIR_ROUNDING
from everyarm.families.estimates import CONTRAST
from everyarm.families.family import Effective
from everyarm.readers.conversions.significance import arms_with_tested_sds
from everyarm.readers.rows import Rows, is_among, number_by_study
from everyarm.readers.vocabulary import CLUSTERED, DECLARED, key_of


def _cluster_sizes(data: Data, files: list[Rows]) -> dict[str, float]:
    """The mean, for each study that gives it or its number of clusters."""
    sizes, kept = {}, set(data.studies)
    partial = studies_noted(data.notes, "arms_not_selected")
    for rows in (rows for rows in files if {"clusters", "total_clusters"} & rows.cells.keys()):
        # A contrast has become two rows, each with the sizes of both.
        n, clusters = np.fmax(rows.given("n"), (rows.given("size1") + rows.given("size2")) / 2), rows.given("clusters")
        totals = number_by_study([rows], "total_clusters")
        for study in rows.grouped("study"):
            name, known = rows.text("study")[study[0]], [row for row in study if n[row] + clusters[row] > 0]
            if known:
                sizes[name] = n[known].sum() / clusters[known].sum()
            elif name in totals and name in kept:
                if name in partial or np.isnan(n[study]).any() or ("size1" in rows and len(study) > 2):
                    found = "the mean size of its clusters is unknown without the size of each of its arms"
                    raise InputError(Problem(found, 'Give that mean, in a column headed "cluster_size".', name))
                sizes[name] = n[study].sum() / totals[name]
    return sizes | number_by_study(files, "cluster_size")


def _marked_as_clustered(data: Data) -> set[str]:
    """Of those that give arms, since a published effect has usually allowed for it."""
    marked: set[str] = set()
    for name, column in data.covariates.items():
        if key_of(name) in DECLARED["crossover"]:
            arms = is_among(column, filter(CLUSTERED.match, set(column.tolist())))
            marked.update(data.study_names(arms & ~CONTRAST.arms(data)))
    return marked - studies_noted(data.notes, "design_effect_applied")


def design_effects(data: Data, files: list[Rows], usual_icc: float | None) -> tuple[dict[str, float], list[Note]]:
    """By study: its own, or else 1 + (mean cluster size - 1) ICC, as in the Cochrane Handbook (23.1.4.1)."""
    effects, iccs = number_by_study(files, "design_effect"), number_by_study(files, "icc")
    sizes, marked = _cluster_sizes(data, files), _marked_as_clustered(data)
    notes, lacking = list[Note](), list[str]()
    for study in [study for study in data.studies if study not in effects] if sizes or iccs or marked else ():
        size, icc = sizes.get(study), iccs.get(study, usual_icc)
        if size is not None and size < 1:
            raise InputError(Problem("it has more clusters than participants", "Check the number of clusters.", study))
        if size is None or icc is None:
            if (size or 0) > 1 or iccs.get(study) or study in marked:
                lacking.append(study)
        elif (effect := 1 + (size - 1) * icc) > 1:
            effects[study] = effect
            text = (
                f'Study "{study}" has a design effect of {effect:.3g}, from an ICC of {icc:g} and clusters '
                f"of {size:.3g}."
            )
            notes.append(Note("design_effect_from_icc", text, [study]))
    if lacking:
        text = f"No allowance for clustering was made in {quoted(lacking, most=12)}."
        advice = (
            "Unless their values have it already, "
            'give a "design_effect", or an "icc" with the "cluster_size" or the number of "clusters".'
        )
        notes.append(Caution("clustering_ignored", text, lacking).advising(advice))
    if usual_icc is not None and not sizes:
        text = 'No study of the files gives its "cluster_size" or "clusters", so `icc` was not used.'
        notes.append(Caution("option_unused", text))
    effects = {study: effect for study, effect in effects.items() if effect > 1}
    if studies := list(filter(effects.__contains__, data.study_names(arms_with_tested_sds(data)))):
        text = (
            f"The SDs of {quoted(studies, most=12)} come from a published test. If that allowed for clustering, the "
            "design effect now does so twice, and should be left blank."
        )
        notes.append(Caution("clustering_twice", text, studies))
    said = set(data.notes)  # by data that were read already
    return effects, [note for note in notes if note not in said]


def of_each_arm(data: Data, by_study: dict[str, float]) -> Floats:
    return (
        np.array([by_study.get(study, 1.0) for study in data.studies])[data.study]
        if by_study
        else np.ones(len(data.study))
    )


def _effective(data: Data, wanted: Floats) -> Effective:
    """Each family's arms, as that family divides them."""
    values = {name: column.copy() for name, column in data.values.items()}
    divisor, is_rounded = wanted.copy(), False
    for family in families_of(data):
        arms = family.arms(data)
        if (wanted[arms] > 1).any():
            own = family.effective(data.keep(arms), wanted[arms])
            for name, column in own.values.items():
                values[name][arms] = column
            divisor[arms] = own.divisor
            is_rounded |= own.is_rounded
    return Effective(values, divisor, is_rounded)


def with_design_effects(data: Data, by_study: dict[str, float]) -> Data:
    wanted = of_each_arm(data, by_study)
    if (wanted == 1).all():
        return data
    values, applied, is_rounded = _effective(data, wanted)
    covariances = {study: matrix * by_study.get(study, 1.0) for study, matrix in data.covariances.items()}

    studies = data.study_names(wanted > 1)
    rounding = ", and counts rounded" if is_rounded else ""
    text = f"The sizes of {quoted(studies)} were divided by their design effects{rounding}."
    notes = [Note("design_effect_applied", text, studies)]
    for study in np.unique(data.study[np.abs(applied / wanted - 1) > FAIR_ROUNDING]):
        arms = data.study == study
        span = range_in_words(applied[arms].min(), applied[arms].max())
        excess = "much" if (applied / wanted)[arms].mean() < 1 else "little"
        text = (
            f'The counts of study "{data.studies[study]}" are too small to stay whole when divided by its design '
            f"effect of {wanted[arms][0]:g}, so its arms were divided by {span}. That keeps their results, but "
            f"gives the study too {excess} weight."
        )
        notes.append(
            Caution("design_effect_inexact", text, [data.studies[study]]).advising(
                "To avoid this, enter its effect with a standard error that allows for clustering."
            )
        )
    return replace(data, values=values, covariances=covariances).noting(*notes)
