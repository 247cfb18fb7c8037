"""Tables in memory (pandas, polars, Arrow) as the text cells that a CSV file of them would hold."""

import sys
from collections.abc import Sequence
from datetime import datetime, time
from decimal import Decimal
from typing import Any, Protocol

import numpy as np

from everyarm.core.errors import refusal
from everyarm.core.limits import LIMITS, require_within
from everyarm.core.numbers import GROUPED
from everyarm.core.words import quoted
from everyarm.readers.sheets import TOO_BIG, Row, cell_text

MISSING_IN_R = -(2**31)  # an integer NA, which reticulate hands over as it is stored


class Frame(Protocol):
    """A pandas or polars DataFrame, a polars LazyFrame or an Arrow table."""

    @property
    def columns(self) -> Any: ...


def frame_rows(source: object) -> list[Row]:
    """The header, and then the rows."""
    headers, frame = _opened(source)
    require_within("rows", len(frame), TOO_BIG)
    return [tuple(map(cell_text, headers)), *zip(*map(_texts, frame.iter_columns()))]


def _opened(source: Any) -> tuple[Sequence[Any], Any]:
    """The headers, and a narwhals DataFrame. Its columns may be numbered, since it allows no repeated name."""
    import narwhals as nw

    if nw.dependencies.is_pandas_like_dataframe(source):
        table: Any = source
        _require_missing_kept(table)
        if any(name is not None and name not in table.columns for name in table.index.names):
            table = table.reset_index(allow_duplicates=True)
        return list(table.columns), nw.from_native(table.set_axis(_numbered(table.columns), axis=1))
    if nw.dependencies.is_pyarrow_table(source):
        return source.column_names, nw.from_native(source.rename_columns(_numbered(source.column_names)))
    frame = nw.from_native(source, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = _collected(frame)
    if not isinstance(frame, nw.DataFrame):
        raise refusal(f"a {type(source).__name__} cannot be read", "Give the path of a file, or a DataFrame.")
    return frame.columns, frame


def _require_missing_kept(table: Any) -> None:
    """By default reticulate turns R's logical NA into False, which would censor a patient whose fate is unknown."""
    if "rpytools" not in sys.modules:  # reticulate's own package
        return
    if names := [str(name) for name, column in table.items() if column.dtype == bool and not column.all()]:
        raise refusal(
            f"R has handed over {quoted(names, most=12)} in a way that turns any NA into FALSE",
            "Run options(reticulate.pandas_use_nullable_dtypes = TRUE) first, or give such columns as numbers.",
        )


def _numbered(headers: Sequence[Any]) -> list[str]:
    return [str(at) for at in range(len(headers))]


def _collected(frame: Any) -> Any:
    try:
        return frame.head(LIMITS["rows"] + 1).collect()
    except Exception as error:  # the user's query can fail with any of its library's errors
        cause = str(error).partition("\n")[0].rstrip(".")
        raise refusal(f"the lazy table cannot be collected ({cause})", "Mend its query.") from error


def _texts(column: Any) -> list[str]:
    import narwhals as nw

    values = column.to_list()
    if column.dtype == nw.Int32:
        values = [None if isinstance(value, int) and value == MISSING_IN_R else value for value in values]
    if set(map(type, values)) <= {int, str}:  # none is missing or needs care, as in most columns of patients
        return list(map(str.strip, map(str, values)))
    values = [None if is_null else value for value, is_null in zip(values, column.is_null().to_list())]
    types = set(map(type, values)) - {type(None)}
    if types == {float} and column.dtype == nw.Float32:  # widened as it is, 0.1 would become 0.10000000149
        values = [None if value is None else float(str(np.float32(value))) for value in values]
    elif Decimal in types:
        values = [_decimal_text(value) if isinstance(value, Decimal) else value for value in values]
    elif all(issubclass(one, datetime) for one in types) and all(map(_is_a_day, filter(None, values))):
        values = [None if value is None else value.date() for value in values]
    return list(map(cell_text, values))


def _decimal_text(value: Decimal) -> str:
    """With all its digits, which show its rounding; and one more, if 1.234 could pass for a thousand."""
    text = format(value, "f")
    return text + "0" if GROUPED.fullmatch(text) else text


def _is_a_day(moment: datetime) -> bool:
    """pandas holds a date as its midnight."""
    return moment.timetz() == time()
