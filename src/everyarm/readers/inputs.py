"""What a verb is given to analyse, as `Data`."""

from collections.abc import Sequence
from typing import Any

from everyarm.core.files import as_csv
from everyarm.data.dataset import Data
from everyarm.readers.frames import frame_rows
from everyarm.readers.joining import Input
from everyarm.readers.overview import canonical_files
from everyarm.readers.reading import read_by
from everyarm.readers.spec import ReadSpec


def as_data(given: Input | Sequence[Input], spec: ReadSpec) -> Data:
    """Data that were read already are read again only to be joined or reshaped."""
    sources: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if len(sources) == 1 and isinstance(sources[0], Data) and not spec.changed().keys() - {"measure"}:
        return sources[0]
    return read_by(spec, sources)


def csv_copies(source: Input) -> list[bytes]:
    """Of a table or `Data` that came from no file: files that `read` would turn into the same data."""
    if isinstance(source, Data):
        return list(canonical_files(source).values())
    return [as_csv(frame_rows(source))]
