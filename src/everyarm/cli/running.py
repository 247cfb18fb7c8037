"""What the commands do: call a verb, print, write files, and give the exit status."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import everyarm as ea
from everyarm.core.errors import Problem, refusal, refuse_any, unknown
from everyarm.core.files import already_exists, require_writable, write_new
from everyarm.core.spec import Options, options_of
from everyarm.core.tables import Table, tables_as_json
from everyarm.readers.bundled import EXAMPLES, example_path
from everyarm.readers.inputs import as_data
from everyarm.readers.spec import ReadSpec
from everyarm.render.blocks import Grid
from everyarm.render.grids import grid, league_grid, with_comparisons
from everyarm.render.summary import describe
from everyarm.render.text import as_text, harmless
from everyarm.results.full_fit import FullFit

FAILED, NOT_CONVERGED_STATUS = 1, 3
DEPENDS_ON = {
    "runs": "save_draws",
    "predictive": "save_draws",
    "unanchored": "better",
    "by": "better",
    "rule": "important",
    "judgements": "important",
    "patients": "save",
}
NEEDS = {"certainty": "important", "thresholds": "better"}  # the option, without which a table is not among all
FOR_ONE_FIT = "better", "baseline_risk", "save_draws", "export_jags", "show", "important"


def _print_json(document: Any) -> None:
    """In ASCII, since PowerShell decodes a pipe by its own code page."""
    print(json.dumps(document, indent=2, allow_nan=False))


def _among(given: Options, names: Iterable[str]) -> dict[str, Any]:
    return {name: given[name] for name in names if name in given}


def _without_json(given: Options) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name != "json"}


def _print_result(result: Any, given: Options, tables: Mapping[str, Table] | None = None) -> int:
    if given.get("json"):
        _print_json(result.to_dict() | (tables_as_json(tables) if tables else {}))
    else:
        print(as_text([*describe(result), *map(grid, (tables or {}).values())]))
    return 0 if result.converged else NOT_CONVERGED_STATUS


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


def _tables(fit: FullFit, given: Options) -> dict[str, Table]:
    names = _further_tables(fit, [name.replace("-", "_") for name in given.get("show", ())], given)
    wanted: dict[str, Options] = {name: {} for name in names}
    of_margin = ["important", *(["baseline_risk"] if isinstance(given.get("important"), str) else [])]
    if "important" in given:
        wanted["certainty"] = _among(given, [*of_margin, "rule", "judgements"])
    if "thresholds" in wanted or "by" in given:
        wanted["thresholds"] = _among(given, [*of_margin, "better", "by"])
    if "better" in given:
        wanted["ranks"] = _among(given, ["better", "unanchored"])
    if "baseline_risk" in given:
        wanted["risks"] = _among(given, ["baseline_risk"])
    if "order" in given:
        wanted["funnel"] = wanted["egger"] = _among(given, ["order"])
    tables = {name: fit.table(name, **options) for name, options in wanted.items()}
    if "compare" in given:
        from everyarm.cli.comparing import with_one_change

        tables["compare"] = fit.table("compare", *(with_one_change(fit, change) for change in given["compare"]))
    return tables


def _export(fit: Any, given: Options) -> None:
    if "export_jags" in given:
        fit.export_jags(given["export_jags"])
    if "save_draws" in given and not fit.converged:
        print("No draws were saved, because the sampler did not converge.", file=sys.stderr)
    elif "save_draws" in given:
        from everyarm.render.spreadsheets import save_table
        from everyarm.results.posterior_fit import economic_table

        draws = economic_table(fit, **_among(given, ["runs", "predictive", "baseline_risk"]))
        save_table(draws, Path(given["save_draws"]))
        print(harmless(" ".join(draws.notes)), file=sys.stderr)


def _printed(fit: FullFit, name: str, table: Table) -> list[Grid]:
    if name in ("hazard_ratios", "survival"):
        from everyarm.analyses.bayes.hazards.tables import by_time

        return [grid(by_time(table))]
    if name not in NEEDS:
        return [league_grid(fit) if name == "league" else grid(table)]
    from everyarm.checks.catalogue import checks_of

    exhibits = checks_of(fit.analysis)[name].exhibits_of(fit, table, None)
    return [grid(with_comparisons(one)) for one in exhibits if isinstance(one, Table)]


def _print_fit(fit: FullFit, given: Options) -> int:
    tables = _tables(fit, given)
    if given.get("json"):
        document = fit.to_dict() | {name: other.to_dict() for name, other in fit.companions.items()}
        _print_json(document | tables_as_json(tables) if tables else document)
    else:
        further = (
            one
            for name, table in tables.items()
            if name not in fit.structure_tables
            for one in _printed(fit, name, table)
        )
        print(as_text(dict.fromkeys([*describe(fit), *further])))
    _export(fit, given)
    converged = all(one.converged for one in (fit, *fit.companions.values())) and all(
        one.converged for one in tables.values()
    )
    return 0 if converged else NOT_CONVERGED_STATUS


def fit_and_print(
    verb: Callable[..., Any],
    files: Sequence[str],
    given: Options,
    further: Callable[[Any], Mapping[str, Table]] = lambda result: {},
) -> int:
    """`further` gives the tables to print after a result that is not one fit."""
    refuse_any(
        Problem(f"`{name}` does nothing without `{needed}`", "Give both, or neither.")
        for name, needed in DEPENDS_ON.items()
        if name in given and needed not in given
    )
    if given.get("method") == "all":
        refuse_any(Problem(f"`{name}` needs one method", "Name a `method`.") for name in _among(given, FOR_ONE_FIT))
    if "save" in given:
        _require_room(Path(given["save"]))
    result = verb(files, **_among(given, vars(verb)["options"]))
    try:
        return (
            _print_fit(result, given) if isinstance(result, FullFit) else _print_result(result, given, further(result))
        )
    finally:  # a table that is refused must not lose a long run
        if "save" in given:
            result.save(given["save"], patients=given.get("patients", False))


def print_historical(files: Sequence[str], given: Options) -> int:
    from everyarm.analyses.historical.result import design_of
    from everyarm.analyses.historical.spec import DesignSpec

    if not (design := _among(given, options_of(DesignSpec))):
        return fit_and_print(ea.historical, files, given)
    return fit_and_print(ea.historical, files, given, lambda prior: {"design": design_of(prior, design)})


def _require_room(path: Path) -> None:
    """Before the work. A saved result that is there already may turn out to be this very one."""
    from zipfile import is_zipfile

    if path.exists() and not is_zipfile(path):
        raise already_exists(path)
    require_writable([path])


def print_report(verb: Callable[..., Any], files: Sequence[str], given: Options) -> int:
    from loky import cpu_count

    from everyarm.reports.second_process import with_second_process

    with with_second_process() if "out" in given and cpu_count() > 1 else nullcontext():
        report = verb(*files, **_without_json(given))
    return _print_result(report, given) or (FAILED if report.failed else 0)


def print_simulation(nothing: Sequence[str], given: Options) -> int:
    return _print_result(ea.simulate(**_without_json(given)), given)


def check_data(files: Sequence[str], given: Options) -> int:
    from everyarm.render.data_summary import describe_data

    data = as_data(files, ReadSpec.taking(given))
    if given.get("json"):
        _print_json(data.to_dict())
    else:
        print(as_text(describe_data(data)))
    if "out" in given:
        data.to_csv(given["out"])
    if "plots" in given:
        from everyarm.plots.rendering import rendered

        figures = {"kaplan-meier": data.plot_survival(), "cumulative-hazards": data.plot_cumulative_hazards()}
        write_new({Path(given["plots"], f"{name}.png"): rendered(figure, "png") for name, figure in figures.items()})
    return 0


def show_example(names: Sequence[str], given: Options) -> int:
    if len(names) > 1 or (not names and "out" in given):
        raise refusal("one example can be written out at a time", "Name one.")
    if not names:
        print("\n\n".join(f"{name}\n  {one.about}\n  {one.source}" for name, one in EXAMPLES.items()))
    elif "out" in given:
        write_new({Path(given["out"]): example_path(names[0]).read_bytes()})
    else:
        print(example_path(names[0]).read_text(encoding="utf-8"), end="")
    return 0
