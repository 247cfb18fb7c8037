"""The kinds of value that an option takes. Each reads every form that users give as one plain form, or refuses."""

import csv
import math
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any, ClassVar

from everyarm.core.errors import InputError, Problem, refusal, refuse_any, unknown

LONGEST_SHOWN = 60


def wrong(name: str, value: object, remedy: str) -> InputError:
    shown = f'"{value}"' if isinstance(value, str) else str(value)
    if len(shown) > LONGEST_SHOWN or "\n" in shown:
        shown = f"a {type(value).__name__}"
    return refusal(f"`{name}` is {shown}", remedy)


def _native(value: Any) -> Any:
    """What the arrays, columns and single values of numpy, pandas, polars and Arrow hold."""
    for method in "tolist", "to_list", "to_pylist", "as_py":
        if hasattr(type(value), method):
            return getattr(value, method)()
    return float(value) if isinstance(value, Decimal) else value


def _items(value: Any) -> list[Any]:
    """Of any sequence. Anything else is one item."""
    value = _native(value)
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        return [value]
    return sorted(value, key=str) if isinstance(value, Set) and not hasattr(value, "mapping") else list(value)


def _label(name: str, value: Any) -> str:
    value = _native(value)
    if isinstance(value, float) and value.is_integer():  # as the readers take a cell
        return str(int(value))
    if not isinstance(value, str | Real | date):
        raise wrong(name, value, "Give names as text.")
    return str(value)


def _labels(name: str, value: Any) -> tuple[str, ...]:
    return tuple(_label(name, item) for item in _items(value))


def _entries(name: str, value: Any, example: str) -> list[tuple[str, Any]]:
    if not isinstance(value, Mapping):
        raise wrong(name, value, f"Give a table of names and values, as in {example}.")
    return [(_label(name, key), item) for key, item in value.items()]


def assignment(name: str, text: str) -> tuple[str, str]:
    if "=" not in text:
        raise wrong(name, text, "Write it as NAME=VALUE.")
    key, _, value = text.partition("=")
    return key.strip(), value.strip()


def _split_at_commas(text: str) -> list[str]:
    """A label that has a comma is put in double quotes."""
    return [label.strip() for row in csv.reader([" ".join(text.splitlines())], skipinitialspace=True) for label in row]


def _with_commas(labels: Iterable[str]) -> str:
    return ",".join('"' + label.replace('"', '""') + '"' if {",", '"'} & set(label) else label for label in labels)


def _number_in(text: str, convert: type[float] | type[int]) -> float | str:
    """Text that is no number is left for `read` to refuse, in the same words as from Python."""
    try:
        return convert(text)
    except ValueError:
        return text


@dataclass(frozen=True)
class Kind:
    metavar: str = "NAME"  # what stands for its value in the command's help
    is_repeatable: ClassVar[bool] = False

    def read(self, name: str, value: Any) -> Any:
        raise NotImplementedError

    def problems(self, name: str, value: Any) -> tuple[Problem, ...]:
        try:
            self.read(name, value)
        except InputError as refused:
            return refused.problems
        return ()

    def from_command(self, name: str, typed: Any) -> Any:
        """From the text of a command's option, or all of its texts if it is repeatable, to what Python would give."""
        return typed

    def to_command(self, value: Any) -> list[str]:
        """The other way: a text for each time that the option is typed."""
        if isinstance(value, Mapping):
            return [
                f"{key}={_with_commas(item) if isinstance(item, tuple | list) else item}" for key, item in value.items()
            ]
        return list(map(str, _items(value)))


class Text(Kind):
    def read(self, name: str, value: Any) -> str:
        if not isinstance(value, str):
            raise wrong(name, value, "Give text.")
        return str(value)


class Label(Kind):
    """The name of a treatment, sheet or the like, which may be a number."""

    def read(self, name: str, value: Any) -> str:
        return _label(name, value)


class Place(Kind):
    """A file or a folder."""

    def read(self, name: str, value: Any) -> str:
        if not isinstance(value, str | os.PathLike) or "\0" in (path := os.fsdecode(value)) or not path:
            raise wrong(name, value, "Give a path.")
        return path


class Places(Place):
    is_repeatable = True

    def read(self, name: str, value: Any) -> Any:
        return tuple(Place.read(self, name, item) for item in _items(value))


class Flag(Kind):
    def read(self, name: str, value: Any) -> bool:
        if not isinstance(value := _native(value), int) or value not in (0, 1):
            raise wrong(name, value, "Give true or false.")
        return bool(value)


@dataclass(frozen=True, kw_only=True)
class Choice(Kind):
    choices: tuple[str, ...]

    def read(self, name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in self.choices:
            raise InputError(unknown(f"`{name}` value", value, self.choices))
        return str(value)


@dataclass(frozen=True, kw_only=True)
class Choices(Choice):
    is_repeatable = True

    def read(self, name: str, value: Any) -> Any:
        return tuple(Choice.read(self, name, item) for item in _items(value))


@dataclass(frozen=True, kw_only=True)
class Number(Kind):
    metavar: str = "NUMBER"
    least: float = -math.inf
    most: float = math.inf
    remedy: str = "Give a number."

    def read(self, name: str, value: Any) -> float:
        value = _native(value)
        is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
        if not (is_number and self.least <= value <= self.most):
            raise wrong(name, value, self.remedy)
        return float(value)

    def from_command(self, name: str, typed: str) -> float | str:
        return _number_in(typed, float)


@dataclass(frozen=True, kw_only=True)
class Whole(Kind):
    metavar: str = "N"
    least: int
    most: int

    def read(self, name: str, value: Any) -> int:
        """R's whole numbers are floats."""
        value = _native(value)
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not (is_number and self.least <= value <= self.most and value == int(value)):
            raise wrong(name, value, f"Give a whole number from {self.least:,} to {self.most:,}.")
        return int(value)

    def from_command(self, name: str, typed: str) -> float | str:
        return _number_in(typed, int)


class Numbers(Kind):
    """One number, or several."""

    def read(self, name: str, value: Any) -> float | tuple[float, ...]:
        parts = value.split(",") if isinstance(value, str) else _items(value)
        items = [_number_in(part, float) if isinstance(part, str) else _native(part) for part in parts]
        if not items or not all(isinstance(item, Real) and not isinstance(item, bool) for item in items):
            raise wrong(name, value, "Give a number with a decimal point, or several separated by commas.")
        return float(items[0]) if len(items) == 1 else tuple(map(float, items))

    def to_command(self, value: Any) -> list[str]:
        return [",".join(map(str, _items(value)))]


class Labels(Kind):
    """One name, or any sequence of them, each kept once."""

    is_repeatable = True

    def read(self, name: str, value: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_labels(name, value)))


class LabelsInOrder(Kind):
    """As one option of the command, with commas between them."""

    def read(self, name: str, value: Any) -> tuple[str, ...]:
        return _labels(name, value)

    def from_command(self, name: str, typed: str) -> list[str]:
        return _split_at_commas(typed)

    def to_command(self, value: Any) -> list[str]:
        return [_with_commas(value)]


@dataclass(frozen=True, kw_only=True)
class Assignments(Kind):
    """A value for each of some names."""

    is_repeatable = True
    example: str
    keeps_numbers: bool = False
    accumulating: str | None = None  # a name that may be given several values
    takes_lists: bool = False  # as in "A=x, B=y", since no value has an equals sign

    def read(self, name: str, value: Any) -> dict[str, str | float]:
        assigned: dict[str, str | float] = {}
        for key, item in _entries(name, value, self.example):
            if self.keeps_numbers and type(_native(item)) in (int, float):
                assigned[key] = _native(item)
            else:
                assigned[key] = ",".join(_labels(name, item)) if key == self.accumulating else _label(name, item)
        return assigned

    def _each_in(self, name: str, text: str) -> list[str]:
        if not self.takes_lists or text.count("=") < 2:
            return [text]
        if any(one.count("=") != 1 for one in text.split(",")):
            raise wrong(name, text, f"Give one {self.metavar} at a time, or several with commas between them.")
        return text.split(",")

    def from_command(self, name: str, typed: Sequence[str]) -> dict[str, str]:
        assigned: dict[str, str] = {}
        for key, value in (assignment(name, one) for text in typed for one in self._each_in(name, text)):
            if key == self.accumulating and key in assigned:
                value = f"{assigned[key]},{value}"
            elif assigned.get(key, value) != value:
                raise refusal(f'`{name}` gives "{key}" both "{assigned[key]}" and "{value}"', "Give it one.")
            assigned[key] = value
        return assigned


@dataclass(frozen=True, kw_only=True)
class NumberOrTable(Number):
    """One number for all, or one for each of some names."""

    is_repeatable = True

    def read(self, name: str, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return Number.read(self, name, value)
        return {key: Number.read(self, name, item) for key, item in _entries(name, value, "")}

    def from_command(self, name: str, typed: Any) -> Any:
        if len(typed) == 1 and "=" not in typed[0]:
            return _number_in(typed[0], float)
        return {key: _number_in(text, float) for key, text in Assignments(example="").from_command(name, typed).items()}


class Groups(Kind):
    """Several labels for each of some names."""

    is_repeatable = True

    def read(self, name: str, value: Any) -> dict[str, tuple[str, ...]]:
        return {key: _labels(name, item) for key, item in _entries(name, value, '{"New": ["A", "B"]}')}

    def from_command(self, name: str, typed: Sequence[str]) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for key, value in (assignment(name, text) for text in typed):
            groups.setdefault(key, []).extend(_split_at_commas(value))
        return groups


class Conditions(Kind):
    """Texts such as "year>=2000"; or for each column, the values to keep."""

    is_repeatable = True

    def read(self, name: str, value: Any) -> tuple[str, ...] | dict[str, tuple[str, ...]]:
        return Groups().read(name, value) if isinstance(value, Mapping) else _labels(name, value)

    def to_command(self, value: Any) -> list[str]:
        if isinstance(value, Mapping):
            return [f"{column}={kept}" for column, values in value.items() for kept in values]
        return list(value)


class Priors(Kind):
    """By the name of each parameter. A prior's own text is read when the model is built."""

    is_repeatable = True

    def read(self, name: str, value: Any) -> dict[str, str]:
        if isinstance(value, Mapping):
            pairs = [(key, Text().read(name, text)) for key, text in _entries(name, value, "")]
        else:
            texts = [Text().read(name, item) for item in _items(value)]
            remedy = 'Say what it is on, as in "tau=half-normal(0.5)" or "tau2=log-normal(-2.56, 1.74)".'
            refuse_any(Problem(f'the prior "{text}" names no parameter', remedy) for text in texts if "=" not in text)
            pairs = [text.rpartition("=")[::2] for text in texts]
        priors: dict[str, str] = {}
        for parameter, text in pairs:
            if parameter.strip() in priors:
                raise refusal(f'"{parameter.strip()}" has two priors', "Give one.")
            priors[parameter.strip()] = text.strip()
        return priors
