"""A result on standard output, and the exit status that goes with it."""

import json
from collections.abc import Mapping
from typing import Any

from everyarm.core.spec import Options
from everyarm.core.tables import Table, tables_as_json
from everyarm.render.grids import grid
from everyarm.render.summary import describe
from everyarm.render.text import as_text

FAILED, NOT_CONVERGED_STATUS = 1, 3


def print_json(document: Any) -> None:
    """In ASCII, since PowerShell decodes a pipe by its own code page."""
    print(json.dumps(document, indent=2, allow_nan=False))


def print_result(result: Any, given: Options, tables: Mapping[str, Table] | None = None) -> int:
    if given.get("json"):
        print_json(result.to_dict() | (tables_as_json(tables) if tables else {}))
    else:
        print(as_text([*describe(result), *map(grid, (tables or {}).values())]))
    return 0 if result.converged else NOT_CONVERGED_STATUS
