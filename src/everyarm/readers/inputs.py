"""What a verb is given to analyse, as `Data`."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from everyarm.core.errors import InputError
from everyarm.core.files import as_csv
from everyarm.data.dataset import Data
from everyarm.readers.frames import frame_rows
from everyarm.readers.headers import Header
from everyarm.readers.joining import Input, as_source
from everyarm.readers.locating import Top
from everyarm.readers.overview import canonical_files
from everyarm.readers.patients.arms import RECONSTRUCTED
from everyarm.readers.patients.columns import has_patients
from everyarm.readers.populations.recognising import has_patients_with_covariates
from everyarm.readers.reading import read_by
from everyarm.readers.sheets import Row
from everyarm.readers.sources import open_content
from everyarm.readers.spec import ReadSpec
from everyarm.readers.vocabulary import YES


def as_data(given: Input | Sequence[Input], spec: ReadSpec) -> Data:
    """Data that were read already are read again only to be joined or reshaped."""
    sources: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if len(sources) == 1 and isinstance(sources[0], Data) and not spec.changed().keys() - {"measure"}:
        is_as_adjusted = all(one.measure == (spec.measure or one.measure) for one in sources[0].adjusted)
        return sources[0] if is_as_adjusted else read_by(spec, sources)
    return read_by(spec, sources)


def csv_copies(source: Input) -> list[bytes]:
    """Of a table or `Data` that came from no file: files that `read` would turn into the same data."""
    if isinstance(table := as_source(source), Data):
        return list(canonical_files(table).values())
    return [as_csv(frame_rows(table))]


def is_marked_reconstructed(header: Header, rows: Iterable[Row]) -> bool:
    if not (marks := header.places.get(RECONSTRUCTED)):
        return False
    return all("".join(row[marks[0] : marks[0] + 1]).casefold() in YES for row in rows)


def is_confidential(content: bytes, name: str, mapping: Mapping[str, str] = {}) -> bool:
    """Whether a file seems to hold patients' rows that are not marked as reconstructed. It need not be valid."""
    with suppress(InputError):
        for sheet in (sheet for opened in open_content(content, name) for sheet in opened.sheets):
            for start in Top(sheet, ReadSpec(), mapping).starts():
                if has_patients(start.header, start.rows):
                    rows = (row for line, row in sheet.filled_lines() if line > start.line)
                    if not is_marked_reconstructed(start.header, rows):
                        return True
                elif has_patients_with_covariates(start.header, start.rows):
                    return True
    return False
