"""Specs: each option declared once, with its type, default and help.

A verb's keywords and docstring, the command's options, the settings file and docs/options.md are all made from these.
They are dataclasses because importing pydantic would add a third to the time of `everyarm nma`.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import FrozenInstanceError, dataclass, field, fields
from functools import cache
from typing import Any, Literal, Self, TypeVar, dataclass_transform, get_args, get_origin

from everyarm.core.errors import InputError, Problem, refuse_any, unknown
from everyarm.core.kinds import Choice, Flag, Kind, Text

Group = Literal["Input", "Conversions", "Model", "Sampling", "Simulation", "Output"]
Options = Mapping[str, Any]
Verb = TypeVar("Verb", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    name: str
    annotation: Any
    default: Any
    about: str
    kind: Kind
    group: Group
    also: str | None  # a second spelling for the command

    def read(self, value: Any) -> Any:
        """An option whose default is nothing can be given as None, or as an empty list."""
        is_nothing = value is None or (type(value) is list and not value)
        if value is self.default or (is_nothing and not self.default):
            return {} if self.default == {} else self.default  # so that no two specs share a table
        return self.kind.read(self.name, value)


def option(
    default: Any, about: str, kind: Kind | None = None, *, group: Group = "Model", also: str | None = None
) -> Any:
    """A field of a spec. Text, a flag and a `Literal` need no `kind`."""
    metadata = {"default": default, "about": about, "kind": kind, "group": group, "also": also}
    return field(default_factory=lambda: default, metadata=metadata)


def _kind_of(annotation: Any) -> Kind:
    for one in annotation, *get_args(annotation):
        if get_origin(one) is Literal:
            return Choice(choices=get_args(one))
    return Flag() if annotation is bool else Text()


def options_of(*specs: type) -> Mapping[str, Option]:
    """Where several specs have an option, the first describes it."""
    return _options_of(specs)


@cache
def _options_of(specs: tuple[type, ...]) -> Mapping[str, Option]:
    found: dict[str, Option] = {}
    for part in (part for spec in specs for part in fields(spec)):
        described: dict[str, Any] = {**part.metadata, "kind": part.metadata["kind"] or _kind_of(part.type)}
        found.setdefault(part.name, Option(part.name, part.type, **described))
    return found


def same_as(spec: type, name: str) -> Any:
    """A field that another spec has declared."""
    one = options_of(spec)[name]
    return option(one.default, one.about, one.kind, group=one.group, also=one.also)


def checked(given: Options, known: Mapping[str, Option], what: str = "option called") -> dict[str, Any]:
    """Each value in its plain form. One refusal lists all that is wrong."""
    values, problems = {}, list[Problem]()
    for name, value in given.items():
        try:
            if name not in known:
                raise InputError(unknown(what, name, list(known)))
            values[name] = known[name].read(value)
        except InputError as refused:
            problems += refused.problems
    refuse_any(problems)
    return values


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Spec:
    """Each subclass is a frozen dataclass, checked whenever one is made, and so by `dataclasses.replace` too.

    They share these methods, since compiling a set for each would take longer than `everyarm nma` spends on its fit.
    """

    def __init_subclass__(cls) -> None:
        dataclass(cls, init=False, repr=False, eq=False, kw_only=True)

    def __init__(self, **given: Any) -> None:
        vars(self).update({name: one.default for name, one in options_of(type(self)).items()}, **given)
        self.__post_init__()

    def __setattr__(self, name: str, value: Any) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    def __post_init__(self) -> None:
        vars(self).update(checked(vars(self), options_of(type(self))))

    @classmethod
    def taking(cls, given: Options) -> Self:
        """From those of these options that are its own."""
        return cls(**{name: given[name] for name in options_of(cls) if name in given})

    def changed(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        options = options_of(type(self))
        return {name: value for name, value in vars(self).items() if value != options[name].default}


def with_keywords(options: Iterable[Option]) -> Callable[[Verb], Verb]:
    """Show these in place of a function's `**options`: in its signature, in its docstring, and as its `options`."""
    options = tuple(options)

    def decorate(verb: Verb) -> Verb:
        signature = inspect.signature(verb)
        own = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
        keywords, lines = [], []
        for one in options:
            keywords.append(
                inspect.Parameter(
                    one.name, inspect.Parameter.KEYWORD_ONLY, default=one.default, annotation=one.annotation
                )
            )
            lines.append(f"{one.name}: {one.about}")
        vars(verb)["options"] = {one.name: one for one in options}
        vars(verb)["__signature__"] = signature.replace(parameters=own + keywords)
        verb.__doc__ = re.sub(
            r"( *)\*\*options", lambda found: textwrap.indent("\n".join(lines), found[1]), verb.__doc__ or ""
        )
        return verb

    return decorate
