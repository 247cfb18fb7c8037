"""An adjustment's tables that come from Python. Each is named as a file, so that the settings can make it again."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from everyarm.core.errors import InputError
from everyarm.core.files import as_csv
from everyarm.core.folder import digest_of
from everyarm.core.spec import Options
from everyarm.readers.inputs import csv_copies
from everyarm.readers.populations.times import Reconstructed
from everyarm.readers.populations.withholding import may_hold_patients
from everyarm.readers.sheets import cell_text
from everyarm.readers.sources import open_source, standard_input
from everyarm.reports.spec import TABLES

NAMED = re.compile(rf"({'|'.join(TABLES)})-[0-9a-f]{{8}}\.csv")


def _as_files(source: Any) -> list[bytes]:
    if isinstance(source, Reconstructed):
        return [source.csv()]
    return [standard_input()] if isinstance(source, str) else csv_copies(source)


def _name_of(role: str, content: bytes) -> str:
    return f"{role}-{digest_of(content)[:8]}.csv"


def _as_held(cell: str) -> str:
    """A frame writes 62.0 where its copy had 62."""
    with suppress(ValueError):
        return cell_text(float(cell) if repr(float(cell)) == cell else cell)
    return cell_text(cell)


def restored_copy(path: str) -> bytes | None:
    """The copy that had this file's name, if the user has put the same cells in its place in another dialect of CSV."""
    if named := NAMED.fullmatch(Path(path).name):
        with suppress(InputError):  # which is raised again when the file is read
            rows = [row for _, row in open_source(path, None)[0].sheets[0].lines() if row]
            copies = (as_csv(map(text, row) for row in rows) for text in (_as_held, cell_text))
            return next((one for one in copies if _name_of(named[1], one) == named[0]), None)
    return None


@dataclass
class HeldTables:
    copies: dict[str, bytes] = field(default_factory=dict)  # as CSV, by name
    confidential: set[str] = field(default_factory=set)  # among those names

    def named_in(self, options: Options) -> dict[str, Any]:
        """These options of `analyze`, with a name in place of each such table. What is malformed is left to refuse."""
        if not isinstance(planned := options.get("adjustments"), Mapping):
            return dict(options)
        named = {title: self._named(own) if isinstance(own, Mapping) else own for title, own in planned.items()}
        return {**options, "adjustments": named}

    def _named(self, own: Options) -> Options:
        named = dict(own)
        for role in (role for role in TABLES if own.get(role) is not None):
            sources = own[role] if isinstance(own[role], list | tuple) else [own[role]]
            names = [name for source in sources for name in self._names_of(role, source)]
            named[role] = names[0] if len(names) == 1 else names
        return named

    def _names_of(self, role: str, source: Any) -> list[Any]:
        if isinstance(source, str | PathLike) and source != "-":
            return [source]
        copies = {_name_of(role, content): content for content in _as_files(source)}
        self.copies |= copies
        self.confidential |= {name for name, one in copies.items() if may_hold_patients(role, one, name)}
        return list(copies)
