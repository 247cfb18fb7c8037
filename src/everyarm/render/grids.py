"""Tables as text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from everyarm.core.formats import Digits, cell, digits_of
from everyarm.core.tables import (
    CAVEATS,
    EFFECT_MARKS,
    LIMITS,
    PARTS,
    WITH_UNCERTAINTY,
    ColumnType,
    Table,
    beside,
    caveat_of,
)
from everyarm.render.blocks import Grid
from everyarm.results.fit import Fit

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
    "SEs": "SEs",
}


def header(table: Table, column: str) -> str:
    if column in table.headers:
        return table.headers[column]
    words = " ".join(HEADERS.get(word, word) for word in column.split("_"))
    words = words.replace("single arm", "single-arm").replace("1000", "1,000").replace("type 1", "type I")
    return words if column in ("p", "tau", "df", "pD") else words[0].upper() + words[1:]


def _marked(text: str, entry: Mapping[str, Any]) -> str:
    if entry.get("not_estimable"):
        return "not estimable"
    return text + caveat_of(entry)


def estimates_as_text(table: Table, name: str = "estimate", digits: Digits | None = None) -> list[str]:
    columns = _as_lists(table)
    digits = digits or digits_of(table, name)
    texts = map(digits.interval, columns[name], *(columns[beside(name, limit)] for limit in LIMITS))
    if name != "estimate":
        own = {mark: columns[beside(name, mark)] for mark in CAVEATS if beside(name, mark) in columns}
        return [text + caveat_of({mark: flags[row] for mark, flags in own.items()}) for row, text in enumerate(texts)]
    marks = table.only(*EFFECT_MARKS).rows() or [{}] * len(table)
    return list(map(_marked, texts, marks))


def _cells(column: Sequence[Any], kind: ColumnType) -> list[str]:
    if kind not in ("number", *WITH_UNCERTAINTY):
        return [one if type(one) is str else cell(one, kind) for one in column]
    numbers = [one for one in column if isinstance(one, float)]
    digits = (Digits.of_events if kind == "per_1000" else Digits.of_numbers)(numbers)
    return [digits.number(one) if isinstance(one, float) else cell(one) for one in column]


def _as_lists(table: Table) -> dict[str, Sequence[Any]]:
    return {name: one.tolist() if isinstance(one, np.ndarray) else one for name, one in table.readable().items()}


def _display_columns(table: Table) -> Iterator[tuple[str, Sequence[str], bool]]:
    """Each one's header, cells, and whether they are numbers. An estimate is joined to its limits, and drops its SE."""
    columns = _as_lists(table)
    limited = [name for column, (name, part) in table.parts.items() if part == "lower" and column in columns]
    hidden = {beside(name, part) for name in limited for part in (*PARTS, "log_se", *CAVEATS)} | set(EFFECT_MARKS)
    if not table.converged:  # its first note says so
        hidden.add("not_converged")
    without_estimates = {beside(name, "lower"): name for name in limited if name not in columns}
    for name, column in columns.items():
        kind = table.types.get(name, "number")
        if name in limited:
            title = table.measure if name == "estimate" else header(table, name)
            yield f"{title} ({table.interval})" if table.interval else title, estimates_as_text(table, name), True
        elif stem := without_estimates.get(name):
            limits = digits_of(table, stem).limits
            yield f"{header(table, stem)} interval", list(map(limits, column, columns[beside(stem, "upper")])), True
        elif name not in hidden:
            yield header(table, name), _cells(column, kind), kind != "label"


def grid(table: Table) -> Grid:
    headers, columns, numeric = zip(*_display_columns(table))
    return Grid(table.title, headers, tuple(zip(*columns)), numeric, table.notes)


def with_comparisons(table: Table) -> Table:
    """With one label in place of `treatment` and `versus`."""
    if not {"treatment", "versus"} <= table.columns.keys():
        return table
    pairs = [
        f"{treatment} vs {versus}" for treatment, versus in zip(table.columns["treatment"], table.columns["versus"])
    ]
    columns = dict(
        ("comparison", pairs) if item[0] == "treatment" else item for item in table.without("versus").columns.items()
    )
    return replace(table, columns=columns, types={**table.types, "comparison": "label"})


def league_grid(fit: Fit) -> Grid:
    league = fit.table("league")
    texts = iter(estimates_as_text(league))
    names = fit.treatments
    rows = tuple((row, *("" if row == column else next(texts) for column in names)) for row in names)
    title = f"League table: {league.measure} ({league.interval}) of the row against the column"
    return Grid(title, ("Treatment", *names), rows, (False, *[True] * len(names)), league.notes)
