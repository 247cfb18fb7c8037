"""An arm's numbers at risk, size and total events, checked against each other."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from everyarm.core.errors import InputError, Problem, refuse_any
from everyarm.core.limits import require_within
from everyarm.readers.curves.curve import Count, Curve, Series


def curve_of(points: Series, table: Series | None, events: Count | None, size: Count | None) -> Curve:
    refuse_any(
        count.problem(f"{what} is {count.value:g}", f"Give a whole number of {least} or more, and not a percentage.")
        for count, what, least in ((events, "the total of events", 0), (size, "the size", 1))
        if count and (count.value % 1 or count.value < least)
    )
    at_risk = _from_the_start(points, _in_order(table) if table else None, size)
    require_within("patients in a curve", int(at_risk.value[0]), "Check the arm's size.")
    if events and events.value > at_risk.value[0]:
        found = f"there are {events.value:g} events among {at_risk.value[0]:g} patients"
        raise InputError(events.problem(found, "Give the number who had the event, in this arm alone."))
    return Curve(points, at_risk, events)


def _in_order(table: Series) -> Series:
    _, order = np.unique(np.c_[table.time, -table.value], axis=0, return_index=True)
    table = table.take(order)
    refuse_any(_table_problems(table))
    return table


def _table_problems(table: Series) -> Iterator[Problem]:
    time, count = table.time, table.value
    if len(odd := np.flatnonzero((count < 0) | (count % 1 > 0))):
        yield table.problem(f"{count[odd[0]]:g} are at risk", "Give whole numbers of patients, from 0.", odd)
    elif time[0] < 0 or count[0] == 0:
        yield table.problem(f"{count[0]:g} are at risk at time {time[0]:g}", "Start with the arm's size, at 0.")
    elif len(twice := np.flatnonzero(np.diff(time) == 0)):
        remedy = "Keep one. If they are of different arms, name each one's treatment."
        yield table.problem(f"time {time[twice[0]]:g} has two numbers at risk", remedy, [twice[0], twice[0] + 1])
    else:
        for at in np.flatnonzero(np.diff(count) > 0).tolist():
            found = f"the number at risk rises from {count[at]:g} to {count[at + 1]:g} at time {time[at + 1]:g}"
            yield table.problem(
                found, "Check both against the paper. Late entry cannot be reconstructed.", [at, at + 1]
            )


def _from_the_start(points: Series, table: Series | None, size: Count | None) -> Series:
    if table and size and (size.value != table.value[0] if table.time[0] == 0 else size.value < table.value[0]):
        found = f"the size is {size.value:g}, but {table.value[0]:g} are at risk at time {table.time[0]:g}"
        raise InputError(size.problem(found, "Give the number that the curve starts with, or leave the size out."))
    if table and table.time[0] == 0:
        return table
    if not size:
        remedy = "Give its numbers at risk from time 0, or else its size as `n`."
        raise InputError((table or points).problem("nothing says how many patients there were", remedy))
    if not table:
        return Series(points.name, np.zeros(1), np.array([size.value]), np.array(size.lines or [0]), size.file)
    return replace(table, time=np.r_[0, table.time], value=np.r_[size.value, table.value], lines=np.r_[0, table.lines])
