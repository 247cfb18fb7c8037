"""Numbers and tables as text."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from everyarm.reporting.blocks import Grid
from everyarm.results.fit import Fit
from everyarm.results.table import Table, beside

UNDEFINED = "–"
ROUNDING_ERROR = 1e-13  # smaller than any value that is read, so only arithmetic can have left it
HEADERS = {
    "p": "p",
    "tau": "τ",
    "I2": "I²",
    "df": "df",
    "Q": "Q",
    "dic": "DIC",
    "pD": "pD",
    "aic": "AIC",
    "rct": "RCT",
    "se": "SE",
    "cooks": "Cook's",
    "carlo": "Carlo",
}
PERCENTAGES = ("I2", "share", "coverage")  # how the names of such columns end


def number(value: float) -> str:
    """Three significant digits, or as many as reach the units."""
    if math.isnan(value):
        return UNDEFINED
    if abs(value) < ROUNDING_ERROR:
        return "0"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    magnitude = math.floor(math.log10(abs(float(f"{value:.3g}"))))
    return f"{value:.{max(2 - magnitude, 0)}f}" if -5 < magnitude < 7 else f"{value:.2e}"


def number_beside(value: float, threshold: float) -> str:
    """With as many more digits as show which side of the threshold it is on."""
    if not math.isfinite(value):
        return number(value)
    longer = (f"{value:.{digits}g}" for digits in range(4, 17))
    return next((text for text in (number(value), *longer) if float(text) != threshold), number(value))


def p_value(value: float) -> str:
    return UNDEFINED if math.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def p_in_words(value: float) -> str:
    if value < 0.001:
        return "p < 0.001"
    return f"p = {number_beside(value, 0.05)}" if round(value, 3) == 0.05 else f"p = {value:.3f}"


def percent(share: float, sign: str = "") -> str:
    return UNDEFINED if math.isnan(share) else f"{share:{sign}z.1%}"


def limits(lower: Any, upper: Any) -> str:
    return UNDEFINED if math.isnan(lower) else f"{cell('', lower)} to {cell('', upper)}"


def with_limits(estimate: Any, lower: Any, upper: Any) -> str:
    if abs(estimate) < 1e-6 * min(abs(lower), abs(upper)):  # what arithmetic leaves of zero
        estimate = 0.0
    return cell("", estimate) + ("" if math.isnan(lower) else f" ({limits(lower, upper)})")


def cell(column: str, value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return str(value)
    if not isinstance(value, float):
        return UNDEFINED if value is None else str(value)
    if column == "p" or column.endswith("_p"):
        return p_value(value)
    if column == "score":
        return f"{value:.3f}"
    if column.endswith("change"):
        return percent(value, "+")
    if column.endswith(PERCENTAGES) or column.startswith("rank_"):
        return percent(value)
    return str(int(value)) if value.is_integer() and abs(value) < 1e9 else number(value)


def header(column: str) -> str:
    if column.startswith('"'):  # a name of the user's
        return column.strip('"')
    words = " ".join(HEADERS.get(word, word) for word in column.split("_"))
    words = words.replace("single arm", "single-arm").replace("1000", "1,000")
    return words if column in ("p", "tau", "df", "pD") else words[0].upper() + words[1:]


def _marked(texts: list[str], columns: dict[str, Any]) -> list[str]:
    nowhere = [False] * len(texts)
    marks = zip(texts, columns.get("not_estimable", nowhere), columns.get("unanchored", nowhere))
    return [
        "not estimable" if unbounded else f"{text}, unanchored" if adrift else text for text, unbounded, adrift in marks
    ]


def _display_columns(table: Table) -> Iterator[tuple[str, Sequence[str], bool]]:
    """Each estimate joined to its limits, which then stand in for its standard error."""
    columns = {
        name: column.tolist() if isinstance(column, np.ndarray) else column for name, column in table.readable().items()
    }
    stems = [name.removesuffix("_lower") if "_" in name else "estimate" for name in columns if name.endswith("lower")]
    hidden = {beside(stem, part) for stem in stems for part in ("se", "log_se", "lower", "upper")}
    for name, column in columns.items():
        stem = name.removesuffix("_lower")
        if name in stems:
            bounds = columns[beside(name, "lower")], columns[beside(name, "upper")]
            texts = list(map(with_limits, column, *bounds))
            title = table.measure if name == "estimate" else header(name)
            yield f"{title} ({table.interval})", _marked(texts, columns) if name == "estimate" else texts, True
        elif stem in stems and stem not in columns:
            yield f"{header(stem)} interval", list(map(limits, column, columns[beside(stem, "upper")])), True
        elif name not in hidden | {"not_estimable", "unanchored"} and (name != "not_converged" or table.converged):
            yield (
                header(name),
                [value if type(value) is str else cell(name, value) for value in column],
                not any(isinstance(one, str) for one in column),
            )


def grid(table: Table) -> Grid:
    headers, columns, numeric = zip(*_display_columns(table))
    return Grid(table.title, headers, tuple(zip(*columns)), numeric, table.notes)


def league_grid(fit: Fit) -> Grid:
    league = fit.table("league")
    columns = league.readable()
    texts = iter(_marked(list(map(with_limits, columns["estimate"], columns["lower"], columns["upper"])), columns))
    names = fit.treatments
    rows = tuple((row, *("" if row == column else next(texts) for column in names)) for row in names)
    title = f"League table: {league.measure} ({league.interval}) of the row against the column"
    return Grid(title, ("Treatment", *names), rows, (False, *[True] * len(names)), league.notes)
