"""What the analysing commands share: read, fit, print, and set the exit status."""

import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any

import typer

from everyarm.data.dataset import Data
from everyarm.data.errors import refuse_any, unknown
from everyarm.data.examples import example_path
from everyarm.data.reading import read
from everyarm.reporting.formats import grid, league_grid
from everyarm.reporting.summary import describe
from everyarm.reporting.text import as_text
from everyarm.results.fit import Fit

NOT_CONVERGED = 3
Given = Mapping[str, Any]


def keywords_of(function: Callable[..., Any], given: Given) -> dict[str, Any]:
    return {name: given[name] for name in inspect.signature(function).parameters if given.get(name) not in (None, ())}


def read_files(given: Given) -> Data:
    paths = [
        example_path(name.removeprefix("example:")) if name.startswith("example:") else name for name in given["files"]
    ]
    return read(*paths, **keywords_of(read, given))


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False))


def _tables_asked_for(fit: Fit, given: Given) -> dict[str, dict[str, Any]]:
    """Each further table's name and options."""
    offered, asked = fit.further_tables, [name.replace("-", "_") for name in given["show"] or ()]
    refuse_any(
        unknown("table for this fit called", name, [*offered, "all"]) for name in asked if name not in (*offered, "all")
    )
    tables: dict[str, dict[str, Any]] = {name: {} for name in offered if name in asked or "all" in asked}
    if given["better"]:
        tables["ranks"] = {"better": given["better"]}
    return tables


def fit_and_print(analysis: Callable[..., Fit], given: Given) -> None:
    fit = analysis(read_files(given), **keywords_of(analysis, given))
    tables = {name: fit.table(name, **options) for name, options in _tables_asked_for(fit, given).items()}
    beside = {"rct_only": fit.rct_only()} if "rct_only" in fit.supplied else {}
    if given["json"]:
        document = fit.to_dict() | {name: other.to_dict() for name, other in beside.items()}
        print_json(document | ({"tables": {name: table.records() for name, table in tables.items()}} if tables else {}))
    else:
        blocks = [
            *describe(fit),
            *(league_grid(fit) if name == "league" else grid(table) for name, table in tables.items()),
        ]
        print(as_text(dict.fromkeys(blocks)))
    if not all(one.converged for one in (fit, *beside.values())):
        raise typer.Exit(NOT_CONVERGED)
