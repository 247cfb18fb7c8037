"""The further tables of a fit that the options ask for."""

from collections.abc import Iterable
from typing import Any

from everyarm.core.errors import refuse_any, unknown
from everyarm.core.spec import Options
from everyarm.core.tables import Table
from everyarm.render.blocks import Grid
from everyarm.render.grids import grid, league_grid, with_comparisons
from everyarm.results.full_fit import FullFit

NEEDS = {"certainty": "important", "thresholds": "better"}  # the option, without which a table is not among all


def among(given: Options, names: Iterable[str]) -> dict[str, Any]:
    return {name: given[name] for name in names if name in given}


def _further_tables(fit: FullFit, asked: list[str], given: Options) -> list[str]:
    if not asked and not fit.estimand.has_subgroups and not fit.structure_tables:  # the checks need not even be loaded
        return []
    from everyarm.checks.catalogue import applicable, checks_of

    offered = ["league", *fit.further_tables, *(check.name for check in applicable(fit))]
    if fit.scope or "risks" in asked:  # without a baseline from the user it may be refused, and says why itself
        offered.insert(1, "risks")
    for name, needed in NEEDS.items():
        check = checks_of(fit.analysis).get(name)
        offered += [name] if check and (name in asked or (needed in given and check.applies_to(fit))) else []
    refuse_any(
        unknown("table for this fit called", name, [*offered, "all"]) for name in asked if name not in (*offered, "all")
    )
    return [name for name in offered if name in (*asked, "subgroups", *fit.structure_tables) or "all" in asked]


def tables_asked_for(fit: FullFit, given: Options) -> dict[str, Table]:
    names = _further_tables(fit, [name.replace("-", "_") for name in given.get("show", ())], given)
    wanted: dict[str, Options] = {name: {} for name in names}
    of_margin = ["important", *(["baseline_risk"] if isinstance(given.get("important"), str) else [])]
    if "important" in given:
        wanted["certainty"] = among(given, [*of_margin, "rule", "judgements"])
    if "thresholds" in wanted or "by" in given:
        wanted["thresholds"] = among(given, [*of_margin, "better", "by"])
    if "better" in given:
        wanted["ranks"] = among(given, ["better", "unanchored"])
    if "baseline_risk" in given:
        wanted["risks"] = among(given, ["baseline_risk"])
    if "order" in given:
        wanted["funnel"] = wanted["egger"] = among(given, ["order"])
    tables = {name: fit.table(name, **options) for name, options in wanted.items()}
    if "compare" in given:
        from everyarm.cli.comparing import with_one_change

        tables["compare"] = fit.table("compare", *(with_one_change(fit, change) for change in given["compare"]))
    return tables


def as_grids(fit: FullFit, name: str, table: Table) -> list[Grid]:
    if name in ("hazard_ratios", "survival"):
        from everyarm.analyses.bayes.hazards.tables import by_time

        return [grid(by_time(table))]
    if name not in NEEDS:
        return [league_grid(fit) if name == "league" else grid(table)]
    from everyarm.checks.catalogue import checks_of

    exhibits = checks_of(fit.analysis)[name].exhibits_of(fit, table, None)
    return [grid(with_comparisons(one)) for one in exhibits if isinstance(one, Table)]
