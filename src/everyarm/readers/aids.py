"""The columns that only conversions use: a median where the mean is missing, a p-value, an ICC."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from everyarm.core.arrays import Flags
from everyarm.readers import vocabulary as words
from everyarm.readers.declarations import require_clusters_by_arm, sizes_beside_effects
from everyarm.readers.finding import Found
from everyarm.readers.headers import Roles
from everyarm.readers.rows import is_among
from everyarm.readers.siblings import BARE, Affixes, affixes_of, given_roles, siblings
from everyarm.readers.spec import ReadSpec

MEANS = "mean", "y", "mean_and_sd", "mean_and_se"
MEDIANS = "median", "median_and_iqr", "median_and_range"
OWN_SPREADS = "sd", "se", "lower", "interval", "mean_and_sd", "mean_and_se", "sd_squared", "se_squared"
OF_MEANS = {role: words.OF_ARM[role] for role in ("mean", "sd", "se", "lower", "upper")}


def _any_filled(found: Found, slot: Roles, roles: Iterable[str]) -> Flags:
    return np.any(
        [np.zeros(len(found.lines), dtype=bool), *(found.is_filled(slot[role]) for role in roles if role in slot)],
        axis=0,
    )


def _tests(found: Found, lacking: Flags, affixes: Affixes) -> Roles:
    """Of the difference between the arms. A p-value is often typed on just one of a study's rows."""
    tests = siblings(found, words.OF_TESTS, affixes) | given_roles(found, words.OF_TESTS)
    lacking = is_among(found.studies, found.studies[lacking]) if tests else lacking
    return {role: at for role, at in tests.items() if (found.is_filled(at) & lacking).any()}


def _with_summaries(found: Found, arm: Roles, of_row: Affixes) -> Roles:
    """A range may be the scale's or the ages', so it must stand beside a median, or only where an SD is missing."""
    centre = next((arm[role] for role in (*MEANS, *MEDIANS) if role in arm), None)
    if centre is None or "n" not in arm:
        return arm
    if "se" in arm and "y" not in arm and found.header.keys[arm["se"]] in words.OF_TESTS["difference_se"]:
        arm = {"difference_se" if role == "se" else role: at for role, at in arm.items()}
    has_mean = _any_filled(found, arm, MEANS)
    lacking = found.is_filled(arm["n"]) & ~(has_mean & _any_filled(found, arm, OWN_SPREADS))
    if not lacking.any():
        return arm
    affixes, is_long = affixes_of(found, centre), found.layout.row_is == "arm"
    summaries = siblings(found, words.OF_MEDIANS | OF_MEANS, affixes)
    has_median = (_any_filled(found, summaries | arm, MEDIANS) & lacking).any()
    summaries = {
        role: at
        for role, at in summaries.items()
        if ((filled := found.is_filled(at)) & lacking).any()
        and (role in OF_MEANS or has_median or not (filled & ~lacking).any())
    }
    tests = _tests(found, lacking, affixes if is_long else of_row)
    if not is_long and len(found.layout.arms) == 2:
        limits = siblings(found, {role: OF_MEANS[role] for role in ("lower", "upper")}, of_row) | found.layout.contrast
        tests = {f"difference_{role}": limits[role] for role in ("lower", "upper") if role in limits} | tests
    return summaries | tests | arm


def _with_counts(found: Found, arm: Roles, wanted: list[str]) -> Roles:
    size = arm.get("n", arm.get("events", arm.get("fraction")))
    if size is None or not wanted:
        return arm
    affixes = affixes_of(found, size) + (BARE if len(found.layout.arms) == 1 else [])
    return siblings(found, {role: words.COUNTED_BY_ARM[role] for role in wanted}, affixes) | arm


def with_aids(found: Found, spec: ReadSpec) -> Found:
    layout = found.layout
    # With several outcomes side by side, a p-value that names none may be another's.
    of_row = [] if spec.outcome is not None and not layout.outcome else BARE
    declared = dict(layout.declared)
    needs_clusters = ("icc" in declared or spec.icc is not None) and declared.keys().isdisjoint(
        ("cluster_size", "total_clusters")
    )
    counted = [
        role
        for role, is_wanted in (("missing", spec.missing or spec.n_counts), ("clusters", needs_clusters))
        if is_wanted
    ]
    arms = [
        _with_counts(found, arm if found.prescribed else _with_summaries(found, arm, of_row), counted)
        for arm in layout.arms
    ]
    if needs_clusters and layout.row_is == "arm" and "clusters" in arms[0]:
        require_clusters_by_arm(found, arms[0]["clusters"])
    elif needs_clusters and not any("clusters" in arm for arm in arms):
        declared |= siblings(found, {"total_clusters": words.COUNTED_BY_ARM["clusters"]}, BARE)

    contrast = layout.contrast
    if contrast and layout.row_is != "arm" and not found.prescribed:
        has_tests = {"effect", "ratio"} & contrast.keys() and siblings(found, words.OF_TESTS, BARE)
        tests = _tests(found, ~_any_filled(found, contrast, (*words.SPREADS, "log_se")), of_row) if has_tests else {}
        contrast = contrast | {role: at for role, at in tests.items() if role in ("p_value", "t_value")}
    if contrast or any("difference" in arm or "y" in arm for arm in arms):
        declared |= sizes_beside_effects(found)
    return replace(found, layout=replace(layout, arms=arms, contrast=contrast, declared=declared))
