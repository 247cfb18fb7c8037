"""The one way up: how a method of a result reaches the room above that displays, plots, checks or stores it."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, Literal

Hook = Literal[
    "text",
    "html",
    "archive",
    "load",
    "check_table",
    "check_methods",
    "plots",
    "overview",
    "data_csv",
    "table_file",
    "curves",
]

HOMES: dict[Hook, str] = {
    "text": "render.summary:as_printed",
    "html": "render.summary:as_displayed",
    "table_file": "render.spreadsheets:save_table",
    "archive": "storage.archive:as_archive",
    "load": "storage.loading:load",
    "check_table": "checks.methods:table_of",
    "check_methods": "checks.methods:methods_of",
    "plots": "plots.catalogue:draw",
    "overview": "readers.overview:overview",
    "curves": "analyses.reconstruct.as_data:data_of_curves",
    "data_csv": "readers.overview:write_canonical",
}


def above(hook: Hook) -> Callable[..., Any]:
    """It is loaded on first use, so that a fit pays for no library that it does not need."""
    return resolve_name(f"everyarm.{HOMES[hook]}")
