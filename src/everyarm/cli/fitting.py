"""The commands that fit a model: they print it, and export or save it."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import everyarm as ea
from everyarm.cli.printing import NOT_CONVERGED_STATUS, print_json, print_result
from everyarm.cli.showing import among, as_grids, tables_asked_for
from everyarm.core.errors import Problem, refuse_any
from everyarm.core.files import already_exists, require_writable
from everyarm.core.spec import Options, options_of
from everyarm.core.tables import Table, tables_as_json
from everyarm.render.summary import describe
from everyarm.render.text import as_text, harmless
from everyarm.results.full_fit import FullFit

DEPENDS_ON = {
    "runs": "save_draws",
    "predictive": "save_draws",
    "unanchored": "better",
    "by": "better",
    "rule": "important",
    "judgements": "important",
    "patients": "save",
}
FOR_ONE_FIT = "better", "baseline_risk", "save_draws", "export_jags", "show", "important"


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
        refuse_any(Problem(f"`{name}` needs one method", "Name a `method`.") for name in among(given, FOR_ONE_FIT))
    if "save" in given:
        _require_room(Path(given["save"]))
    result = verb(files, **among(given, vars(verb)["options"]))
    try:
        return (
            _print_fit(result, given) if isinstance(result, FullFit) else print_result(result, given, further(result))
        )
    finally:  # a table that is refused must not lose a long run
        if "save" in given:
            result.save(given["save"], patients=given.get("patients", False))


def print_historical(files: Sequence[str], given: Options) -> int:
    from everyarm.analyses.historical.result import design_of
    from everyarm.analyses.historical.spec import DesignSpec

    if not (design := among(given, options_of(DesignSpec))):
        return fit_and_print(ea.historical, files, given)
    return fit_and_print(ea.historical, files, given, lambda prior: {"design": design_of(prior, design)})


def _require_room(path: Path) -> None:
    """Before the work. A saved result that is there already may turn out to be this very one."""
    from zipfile import is_zipfile

    if path.exists() and not is_zipfile(path):
        raise already_exists(path)
    require_writable([path])


def _print_fit(fit: FullFit, given: Options) -> int:
    tables = tables_asked_for(fit, given)
    if given.get("json"):
        document = fit.to_dict() | {name: other.to_dict() for name, other in fit.companions.items()}
        print_json(document | tables_as_json(tables) if tables else document)
    else:
        further = (
            one
            for name, table in tables.items()
            if name not in fit.structure_tables
            for one in as_grids(fit, name, table)
        )
        print(as_text(dict.fromkeys([*describe(fit), *further])))
    _export(fit, given)
    converged = all(one.converged for one in (fit, *fit.companions.values())) and all(
        one.converged for one in tables.values()
    )
    return 0 if converged else NOT_CONVERGED_STATUS


def _export(fit: Any, given: Options) -> None:
    if "export_jags" in given:
        fit.export_jags(given["export_jags"])
    if "save_draws" in given and not fit.converged:
        print("No draws were saved, because the sampler did not converge.", file=sys.stderr)
    elif "save_draws" in given:
        from everyarm.render.spreadsheets import save_table
        from everyarm.results.posterior_fit import economic_table

        draws = economic_table(fit, **among(given, ["runs", "predictive", "baseline_risk"]))
        save_table(draws, Path(given["save_draws"]))
        print(harmless(" ".join(draws.notes)), file=sys.stderr)
