"""The user's own priors, each of which names its parameter: "tau=half-normal(0.5)"."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Protocol

from everyarm.core.errors import InputError, refusal, refuse_any, unknown
from everyarm.core.words import in_words
from everyarm.engines.sampler.distributions import DISTRIBUTIONS, Prior
from everyarm.engines.sampler.model import Coefficient, Model, Role, Unknown, Value

POINT_SD = 1e-8  # normal(mean, 0) fixes a coefficient


class Parameters(Protocol):
    """Of any kind of model."""

    @property
    def coefficients(self) -> Sequence[Coefficient]: ...

    @property
    def unknowns(self) -> Sequence[Unknown]: ...


def parse_prior(text: str) -> Prior:
    form = re.fullmatch(r"\s*([A-Za-z_ -]+?)\s*\((.*)\)\s*", str(text))
    if form is None:
        raise refusal(f'the prior "{text}" cannot be read', 'Write a family and its numbers, as in "half-normal(0.5)".')
    name = re.sub(r"[_ ]", "-", form[1].lower())
    if name not in DISTRIBUTIONS:
        raise InputError(unknown("family of priors called", name, list(DISTRIBUTIONS)))
    parameters = DISTRIBUTIONS[name].parameters
    try:
        numbers = dict(zip(parameters, map(float, form[2].replace("−", "-").split(",")), strict=True))
    except ValueError:
        raise refusal(f'the prior "{text}" cannot be read', f"Write {name}({', '.join(parameters)}).") from None
    for parameter, number in numbers.items():
        if not _is_in_range(name, parameter, number, numbers.get("low", 0)):
            raise refusal(
                f'the {parameter} of "{text}" is out of range',
                "Scales and shapes are positive, and a range runs upward from 0 or more.",
            )
    return Prior(name, tuple(numbers.values()))


def _is_in_range(distribution: str, parameter: str, number: float, low: float) -> bool:
    if parameter in ("mean", "location"):
        return math.isfinite(number)
    if number == 0:
        return parameter == "low" or distribution == "normal"
    return 1e-12 < number < 1e12 and (parameter != "high" or number > low)


def _names_for(name: str, *, squared: bool = False) -> tuple[str, str]:
    """Its own, and the one that stands for all of its kind: "sd" for "sd[Placebo]"."""
    stem, bracket, rest = name.partition("[")
    if squared:
        stem += "2"
    return stem + bracket + rest, stem


def _unsquared(name: str) -> str:
    stem, bracket, rest = name.partition("[")
    return stem.removesuffix("2") + bracket + rest


def kind_of(name: str) -> str:
    """As "sd" is of "sd2[Placebo]"."""
    return _unsquared(name).partition("[")[0]


@dataclass(frozen=True)
class UserPriors:
    by_name: Mapping[str, Prior] = field(default_factory=dict)

    @classmethod
    def parse(cls, given: Mapping[str, str]) -> "UserPriors":
        priors: dict[str, Prior] = {}
        for name, text in given.items():
            if _unsquared(name) in map(_unsquared, priors):
                raise refusal(f'"{_unsquared(name)}" has two priors', "Give one.")
            priors[name] = parse_prior(text)
        return cls(priors)

    def as_text(self) -> dict[str, str]:
        return {name: f"{one.family}({', '.join(map(repr, one.arguments))})" for name, one in self.by_name.items()}

    def find(self, name: str) -> Prior | None:
        return next((self.by_name[key] for key in _names_for(name) if key in self.by_name), None)

    def of_kinds(self, *kinds: str) -> "UserPriors":
        return UserPriors({name: one for name, one in self.by_name.items() if kind_of(name) in kinds})

    def without(self, *kinds: str) -> "UserPriors":
        return UserPriors({name: one for name, one in self.by_name.items() if kind_of(name) not in kinds})

    def on_effects(self) -> Mapping[str, Prior]:
        return {name: one for name, one in self.of_kinds("effect").by_name.items() if one.family == "normal"}

    def used_by(self, *models: Model) -> list[str]:
        known = {name for model in models for name in _nameable(model)}
        return [name for name in self.by_name if name in known]

    def only(self, names: Iterable[str]) -> "UserPriors":
        return UserPriors({name: self.by_name[name] for name in names})

    def stretching(self, sds: Sequence[Unknown], factor: float) -> "UserPriors":
        """With the priors that these SDs have now, whether the user's or not, made so many times as large."""
        stretched = {_names_for(sd.name, squared=sd.power == 2)[0]: sd.prior.times(factor**sd.power) for sd in sds}
        return UserPriors({**self.without(*map(kind_of, stretched)).by_name, **stretched})

    def require_used(self, *models: Parameters) -> None:
        """Give the models as they were before these priors, so that a mistyped name cannot pass unnoticed."""
        known = sorted(
            dict.fromkeys(name for model in models for name in _nameable(model)), key=lambda name: "[" in name
        )
        refuse_any(unknown("parameter for a `prior` called", name, known) for name in self.by_name if name not in known)

    def _value(self, value: Value) -> Value:
        return self.on_unknown(value) if isinstance(value, Unknown) else value

    def on_unknown(self, value: Unknown) -> Unknown:
        (own, kind), (own_squared, kind_squared) = _names_for(value.name), _names_for(value.name, squared=True)
        for name, power in (own, 1), (own_squared, 2), (kind, 1), (kind_squared, 2):
            if name in self.by_name:
                _require_support(name, self.by_name[name], value.prior.support)
                if self.by_name[name].family == "normal" and self.by_name[name].arguments[1] == 0:
                    raise refusal(f'"{name}" cannot be fixed', "Give its prior an SD above zero.")
                highest = value.highest if self.by_name[name].family == "log-t" else math.inf
                return replace(value, prior=self.by_name[name], power=power, highest=highest)
        return value

    def on_coefficient(self, coefficient: Coefficient) -> Coefficient:
        if (stated := self.find(coefficient.name)) is None:
            return replace(coefficient, sd=self._value(coefficient.sd))
        _require_support(coefficient.name, stated, "real")
        return Coefficient(coefficient.name, max(stated.arguments[1], POINT_SD), stated.arguments[0])

    def _role(self, role: Role) -> Role:
        parts: dict[str, Any] = {
            part.name: self._value(getattr(role.variation, part.name)) for part in fields(role.variation)
        }
        return Role(replace(role.variation, **parts), self._value(role.power))

    def apply(self, model: Model) -> Model:
        if not self.by_name:
            return model
        coefficients = tuple(map(self.on_coefficient, model.coefficients))
        for curve in model.curves:
            if (top := coefficients[curve.coefficient]).mean:
                raise refusal(f'the prior on "{top.name}" is not centred at 0', "Give it a mean of 0, and any SD.")
        return replace(
            model,
            coefficients=coefficients,
            roles=tuple(map(self._role, model.roles)),
            gaps=tuple(map(self.on_unknown, model.gaps)),
            curves=tuple(replace(curve, half=self._value(curve.half)) for curve in model.curves),
        )


def _nameable(model: Parameters) -> list[str]:
    """Every name that a prior can be on."""
    parameters: list[Coefficient | Unknown] = [*model.coefficients, *model.unknowns]
    names = [name for one in parameters for name in reversed(_names_for(one.name))]
    variances = [one.name for one in model.unknowns if one.prior.support == "positive"]
    return names + [name for variance in variances for name in _names_for(variance, squared=True)]


def _require_support(name: str, stated: Prior, support: str) -> None:
    if stated.support != support:
        suitable = in_words((family for family, about in DISTRIBUTIONS.items() if about.support == support), "or")
        raise refusal(f'a {stated.family} prior does not suit "{name}"', f"Use {suitable}.")
