"""Files of Stata, SPSS and SAS, and Parquet, as the text cells that a CSV file of them would hold."""

import io
import re
from typing import Any

from everyarm.core.errors import InputError, refusal
from everyarm.core.limits import LIMITS, require_within
from everyarm.readers.frames import frame_rows
from everyarm.readers.sheets import TOO_BIG, Row, cell_text

PROGRAMS = {  # by suffix: whose file it is, and the function of pyreadstat that reads it
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
    ".parquet": ("Parquet", ""),
}
NOT_REPORTED = re.compile(r"(?i)not (reported|available|known)|missing|unknown|n/?[ar]")


def stored_rows(content: bytes, name: str, suffix: str) -> list[Row]:
    """The header, and then the rows."""
    import pyarrow
    import pyreadstat

    program, reader = PROGRAMS[suffix]
    damage = pyreadstat.ReadstatError, pyreadstat.PyreadstatError, pyarrow.ArrowException
    try:
        return frame_rows(_labelled(content, getattr(pyreadstat, reader)) if reader else _parquet(content))
    except InputError:
        raise
    except (*damage, OSError, OverflowError, ValueError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        found = f'"{name}" is not a {program} file that can be read ({cause})'
        raise refusal(found, "Save it again, or export it as CSV.") from error


def _require_small(rows: int, columns: int) -> None:
    """Before the file is unpacked."""
    for what, size in ("rows", rows), ("columns", columns), ("cells in a sheet", rows * columns):
        require_within(what, size, TOO_BIG)


def _parquet(content: bytes) -> Any:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(io.BytesIO(content))
    _require_small(file.metadata.num_rows, file.metadata.num_columns)
    return file.read([name for name in file.schema_arrow.names if not name.startswith("__index_level_")])


def _labelled(content: bytes, read: Any) -> Any:
    """An Arrow table. A column whose every code has a label holds those labels."""
    import pyarrow

    _, about = read(io.BytesIO(content), metadataonly=True, output_format="dict")
    _require_small(about.number_rows or 0, about.number_columns)
    columns, about = read(io.BytesIO(content), output_format="dict", row_limit=LIMITS["rows"] + 1)
    arrays = {}
    for name, values in columns.items():
        labels = about.variable_value_labels.get(name, {})
        unknown = {code for code, label in labels.items() if NOT_REPORTED.fullmatch(label)}
        values = [None if value in unknown else value for value in values] if unknown else values
        if labels and all(value in labels or not cell_text(value) for value in values):
            arrays[name] = pyarrow.array(list(map(labels.get, values)))
        else:
            is_single = about.readstat_variable_types[name] == "float"
            arrays[name] = pyarrow.array(values, pyarrow.float32() if is_single else None)
    return pyarrow.table(arrays)
