"""`load`: any result that everyarm has stored."""

import json
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from everyarm.core.files import cannot_be_opened, require_format
from everyarm.core.kinds import Place
from everyarm.core.limits import require_within
from everyarm.results.result import FORMAT
from everyarm.storage.archive import from_archive
from everyarm.storage.recorded_adjustment import adjustment_from
from everyarm.storage.recorded_extrapolation import extrapolation_from
from everyarm.storage.recorded_fit import fit_from
from everyarm.storage.recorded_report import report_from
from everyarm.storage.recorded_results import (
    historical_from,
    methods_from,
    reconstruction_from,
    simulation_from,
    tipping_from,
)
from everyarm.storage.refusals import MALFORMED, damaged, not_a_result

ZIP_SIGNATURE = b"PK\x03\x04"
READERS: dict[str, Callable[[Mapping[str, Any]], Any]] = {  # by a key that only that kind of JSON has
    "outcomes": report_from,
    "adjustment": adjustment_from,
    "extrapolation": extrapolation_from,
    "ranges": tipping_from,
    "predictive": historical_from,
    "curves": reconstruction_from,
    "fits": methods_from,
    "summary": simulation_from,
    "effects": fit_from,
}


def load(path: str | PathLike[str]) -> Any:
    """Open a stored result, from this release or any earlier one. Nothing in the file is ever run as code.

    Args:
        path: A file that `save` wrote, the output of `--json`, or a report's results.json or its folder.

    Returns:
        From `save`, the whole result. From JSON, the same kind of result with the tables that the file holds: what
        needs the data or the draws is then refused.

    Example:
        >>> ea.nma("example:antiplatelet").save("fit.everyarm")
        >>> len(ea.load("fit.everyarm").node_split())
        3
    """
    file = Path(Place().read("path", path))
    if file.is_dir():
        file /= "results.json"
    try:
        with file.open("rb") as stream:
            start = stream.read(len(ZIP_SIGNATURE))
        if start == ZIP_SIGNATURE:
            return from_archive(file)
        require_within("bytes in a saved result", file.stat().st_size, "Check the file.")
        content = file.read_bytes()
    except OSError as error:
        raise cannot_be_opened(file, error) from error
    return _from_json(file, content)


def _from_json(file: Path, content: bytes) -> Any:
    try:
        document = json.loads(content)  # which takes UTF-16 too, as PowerShell saves a command's output
    except (ValueError, RecursionError) as error:
        raise (damaged(file) if content.lstrip().startswith(b"{") else not_a_result(file)) from error
    if not isinstance(document, dict) or "format" not in document:
        raise not_a_result(file)
    require_format(file, document["format"], FORMAT)
    if (key := next((key for key in READERS if key in document), None)) is None:
        raise not_a_result(file)
    try:
        return READERS[key](document)
    except MALFORMED as error:
        raise damaged(file) from error
