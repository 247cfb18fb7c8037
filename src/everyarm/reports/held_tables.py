"""An adjustment's tables that come from Python. Each is named as a file, so that the settings can make it again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from everyarm.core.folder import digest_of
from everyarm.core.spec import Options
from everyarm.readers.inputs import csv_copies, is_confidential
from everyarm.readers.populations.times import Reconstructed
from everyarm.readers.sources import standard_input
from everyarm.reports.spec import TABLES


def _as_files(source: Any) -> list[bytes]:
    if isinstance(source, Reconstructed):
        return [source.csv()]
    return [standard_input()] if isinstance(source, str) else csv_copies(source)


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
        copies = {f"{role}-{digest_of(content)[:8]}.csv": content for content in _as_files(source)}
        self.copies |= copies
        # Whatever their headers, the rows that are given as patients are taken to be real.
        self.confidential |= {name for name, one in copies.items() if role == "patients" or is_confidential(one, name)}
        return list(copies)
