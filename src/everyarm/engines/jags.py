"""A model's description written out for JAGS, so that a result can be checked with another sampler."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from everyarm.core.arrays import Array, Flags, Ints
from everyarm.core.version import __version__
from everyarm.engines.sampler.model import AroundBaseline, Correlated, Model, Role, Unknown, Value, Variation
from everyarm.engines.sampler.ordered_rows import OrderedRows
from everyarm.engines.sampler.posterior import Sampling

INVERSE_LINKS = {"logit": "ilogit({})", "probit": "phi({})", "cloglog": "icloglog({})"}
DISTRIBUTIONS: dict[str, Callable[..., str]] = {
    "half-normal": lambda scale: f"dnorm(0, {scale**-2!r}) T(0,)",
    "half-cauchy": lambda scale: f"dt(0, {scale**-2!r}, 1) T(0,)",
    "half-t": lambda freedom, scale: f"dt(0, {scale**-2!r}, {freedom!r}) T(0,)",
    "exponential": lambda rate: f"dexp({rate!r})",
    "log-normal": lambda mean, sd: f"dlnorm({mean!r}, {sd**-2!r})",
    "uniform": lambda low, high: f"dunif({low!r}, {high!r})",
    "beta": lambda a, b: f"dbeta({a!r}, {b!r})",
    "normal": lambda mean, sd: f"dnorm({mean!r}, {sd**-2!r})",
}


def label(text: str) -> str:
    """Safe in a comment: one line of ASCII."""
    return json.dumps(text)


def _node_name(name: str, number: int) -> str:
    """Its first word. A label in brackets gives way to the number."""
    word = re.sub(r"\W.*", "", name, flags=re.DOTALL)
    return f"{word}_{number}" if "[" in name else word


@dataclass(eq=False)
class Draft:
    """Any JAGS model as it is being written."""

    unknowns: tuple[Unknown, ...]
    lines: list[str] = field(default_factory=list)
    data: dict[str, Array] = field(default_factory=dict)
    starts: dict[str, Callable[[float], Array | float]] = field(default_factory=dict)  # of a number from -1 to 1
    monitors: dict[str, str] = field(default_factory=dict)  # everyarm's name for each node

    def __post_init__(self) -> None:
        self._nodes = {one.name: _node_name(one.name, at) for at, one in enumerate(self.unknowns, 1)}

    def node(self, value: Value) -> str:
        return self._nodes[value.name] if isinstance(value, Unknown) else repr(float(value))

    def report(self, node: str, name: str, expression: str) -> None:
        self.lines.append(f"{node} <- {expression}  # {label(name)}")
        self.monitors[node] = name

    def loop(self, name: str, positions: Ints, *body: str, index: str = "a") -> None:
        if len(positions):
            self.data[name] = positions + 1
            self.lines += [f"for ({index} in {name}) {{", *(f"  {line}" for line in body), "}"]


@dataclass(eq=False, kw_only=True)
class Script(Draft):
    """That of the main sampler's `Model`."""

    model: Model

    def coefficient(self, name: str) -> str:
        return f"beta[{[one.name for one in self.model.coefficients].index(name) + 1}]"

    def gain(self, variation: AroundBaseline) -> str:
        if variation.is_reference or (variation.gain, variation.slope) == (1, 0):
            return "1"
        return f"({variation.gain!r} + {self.node(variation.slope)} * {self.node(variation.slope_unit)})"

    def variance(self, variation: Variation) -> str:
        if isinstance(variation, Correlated):
            return f"{self.node(variation.sd)}^2"
        carried = f"({self.gain(variation)} * {self.node(variation.baseline_sd)})^2"
        return carried if variation.is_reference else f"{carried} + {self.node(variation.tau)}^2"


class Exportable(Protocol):
    @property
    def sampling(self) -> Sampling: ...

    def draft(self) -> Draft: ...


@dataclass(frozen=True)
class Export:
    model: Model
    sampling: Sampling
    derive: Callable[[Script], None] = lambda script: None  # adds what the analysis reports beyond its parameters

    def draft(self) -> Draft:
        script = Script(self.model.unknowns, model=self.model)
        for write in _write_priors, _write_means, _write_random_effects, _write_likelihood, self.derive:
            write(script)
        return script


def write_prior(script: Draft, unknown: Unknown) -> None:
    node = script.node(unknown)
    stated, power = unknown.prior, unknown.power
    script.monitors[node] = unknown.name
    script.lines.append(f"# {label(unknown.name)} ~ {unknown.describe_prior()}")
    if stated.family == "log-t":
        freedom, location, spread = stated.arguments
        highest = min(location + 10, power * math.log(unknown.highest))
        centre = min(location, highest - spread)
        script.lines += [
            f"{node}_log ~ dt({location!r}, {spread**-2!r}, {freedom!r}) T({centre - 12!r}, {highest!r})",
            f"{node} <- exp({node}_log / {power})",
        ]
        script.starts[f"{node}_log"] = lambda apart: centre + spread * apart / 2
        return
    if stated.family in ("gamma", "inverse-gamma"):
        shape, rate = stated.arguments
        sign = 1 if stated.family == "gamma" else -1
        script.lines += [
            "# The gamma variable is sampled on the log scale by the zeros trick, since small shapes underflow.",
            f"{node}_log ~ dunif(-25, 25)",
            f"{node}_zero ~ dpois({30 * shape!r} - {shape!r} * {node}_log + {rate!r} * exp({node}_log))",
            f"{node} <- exp({node}_log / {sign * power})",
        ]
        script.data[f"{node}_zero"] = np.zeros(1)
        script.starts[f"{node}_log"] = lambda spread: sign * power * (np.log(0.4 * unknown.unit) + spread / 2)
        return
    sampled = node if (power, unknown.lowest) == (1, 0) else f"{node}_raw"
    script.lines.append(f"{sampled} ~ {DISTRIBUTIONS[stated.family](*stated.arguments)}")
    if unknown.lowest:
        script.lines.append(f"{node} <- {unknown.lowest!r} + {1 - unknown.lowest!r} * {sampled}")
    elif power != 1:
        script.lines.append(f"{node} <- pow({sampled}, {1 / power})")
    if stated.family == "uniform":
        script.starts[sampled] = lambda spread: np.interp(0.15 + spread / 10, [0, 1], stated.arguments)
    elif stated.support == "positive":
        script.starts[sampled] = lambda spread: (0.4 * unknown.unit * np.exp(spread / 2)) ** power
    elif stated.support == "fraction":
        script.starts[sampled] = lambda spread: 0.5 + spread / 4
    else:
        mean, _ = stated.arguments
        script.starts[sampled] = lambda spread: mean + spread / 4


def _write_priors(script: Script) -> None:
    script.lines.append("# Priors. JAGS's normal takes a precision.")
    for at, one in enumerate(script.model.coefficients, 1):
        script.lines.append(f"beta[{at}] <- {float(one.mean)!r} + {script.node(one.sd)} * b[{at}]  # {label(one.name)}")
        script.monitors[f"beta[{at}]"] = one.name
    for at, curve in enumerate(script.model.curves, len(script.model.coefficients) + 1):
        share = f"{curve.dose!r} / ({script.node(curve.half)} + {curve.dose!r})"
        script.lines.append(f"beta[{at}] <- beta[{curve.coefficient + 1}] * {share}")
    script.lines.append(f"for (k in 1:{len(script.model.coefficients)}) {{ b[k] ~ dnorm(0, 1) }}")
    sds = np.array([1.0 if isinstance(one.sd, Unknown) else one.sd for one in script.model.coefficients])
    script.starts["b"] = lambda spread: spread * np.minimum(0.02, 0.3 / sds)
    for unknown in script.model.unknowns:
        write_prior(script, unknown)


def _write_means(script: Script) -> None:
    design = script.model.design
    width = int(design.row_sizes.max())
    place = np.arange(len(design.row)) - np.searchsorted(design.row, design.row)
    column = np.zeros((design.shape[0], width), dtype=int)
    column[design.row, place] = (design.column - len(script.model.curves)) % design.shape[1]  # their betas come last
    x = np.zeros((design.shape[0], width))
    x[design.row, place] = design.value
    script.data |= {"column": column + 1, "x": x, "offset": script.model.observations.offset}
    script.lines.append("\n# Each row's mean: its few entries of the design matrix, times their coefficients.")
    for size in np.unique(design.row_sizes):
        terms = (f"x[a, {at}] * beta[column[a, {at}]]" for at in range(1, size + 1))
        script.loop(
            f"rows_of_{size}_terms",
            np.flatnonzero(design.row_sizes == size),
            f"m[a] <- {' + '.join(['offset[a]', *terms])}",
        )


def _write_role(script: Script, role: Role, name: str, rows: Ints) -> None:
    variation = role.variation
    if isinstance(variation, Correlated):
        sd, rho = script.node(variation.sd), script.node(variation.correlation)
        given = f"{rho} / (1 + (earlier[a] - 1) * {rho})"
        lines = [
            (
                f"eta[a] ~ dnorm(m[a] + {sd} * {given} * so_far[previous[a]], 1 / ({sd}^2 * (1 - earlier[a] * {rho} "
                f"* {given})))"
            ),
            f"so_far[a] <- so_far[previous[a]] + (eta[a] - m[a]) / {sd}",
        ]
        if variation.correlation == 0:
            lines = ["eta[a] <- m[a]" if variation.sd == 0 else f"eta[a] ~ dnorm(m[a], 1 / {sd}^2)"]
        script.loop(name, rows, *lines)
        return
    expected = "m[a]" if variation.baseline_sd == 0 else "base[study[a]] + m[a] - m[anchor[study[a]]]"
    if (gain := script.gain(variation)) != "1":
        expected += f" + ({gain} - 1) * (base[study[a]] - m[anchor[study[a]]])"
    if variation.is_reference or variation.tau == 0:
        script.loop(name, rows, f"eta[a] <- {expected}")
        return
    script.loop(
        name,
        rows,
        "z[a] ~ dnorm(so_far[previous[a]] / (earlier[a] + 1), 2 * (earlier[a] + 1) / (earlier[a] + 2))",
        "so_far[a] <- so_far[previous[a]] + z[a]",
        f"eta[a] <- {expected} + {script.node(variation.tau)} * z[a]",
    )


def _write_random_effects(script: Script) -> None:
    model = script.model
    count = len(model.study)
    variations = [role.variation for role in model.roles]
    is_reference = np.array([isinstance(one, AroundBaseline) and one.is_reference for one in variations])
    in_chain = np.flatnonzero(~is_reference[model.role])
    earlier = np.zeros(count, dtype=int)
    earlier[in_chain] = np.arange(len(in_chain)) - np.searchsorted(model.study[in_chain], model.study[in_chain])
    previous = np.full(count, count)
    previous[in_chain] = np.where(earlier[in_chain] > 0, np.roll(in_chain, 1), count)
    script.data |= {"earlier": earlier, "previous": previous + 1, "study": model.study + 1}
    script.lines += [
        "\n# Random effects, each given the `earlier` ones of its study, whose sum is `so_far`.",
        f"so_far[{count + 1}] <- 0",
    ]
    # JAGS mixes better with each baseline centred on one row's mean: the reference's, if the study has it.
    by_precedence = np.lexsort((np.isin(np.arange(count), in_chain), model.study))
    _, first_rows = np.unique(model.study, return_index=True)
    script.data["anchor"] = by_precedence[first_rows] + 1
    baselines: dict[Value, list[int]] = {}
    for at, variation in enumerate(variations):
        if isinstance(variation, AroundBaseline) and variation.baseline_sd != 0:
            baselines.setdefault(variation.baseline_sd, []).append(at)
    for number, (sd, roles) in enumerate(baselines.items(), 1):
        studies = np.unique(model.study[np.isin(model.role, roles)])
        script.loop(f"studies_{number}", studies, f"base[i] ~ dnorm(m[anchor[i]], 1 / {script.node(sd)}^2)", index="i")
    for at, role in enumerate(model.roles):
        _write_role(script, role, f"rows_{at + 1}", np.flatnonzero(model.role == at))


def _write_cut_points(script: Script, ordered: OrderedRows) -> None:
    seen, thresholds = script.model.observations, len(ordered.crude_cuts)
    gaps = script.model.gaps or np.diff(ordered.crude_cuts).tolist()
    script.lines += ["\n# Cut points, and each arm's chance of reaching them, between a 1 and a 0.", "cut[1] <- 0"]
    script.lines += [f"cut[{at}] <- cut[{at - 1}] + {script.node(gap)}" for at, gap in enumerate(gaps, 2)]
    script.loop(
        "ordered_rows",
        np.flatnonzero(seen.counted),
        "reach[a, 1] <- 1",
        f"for (j in 1:{thresholds}) {{ reach[a, j + 1] <- {INVERSE_LINKS[seen.link].format('eta[a] - cut[j]')} }}",
        f"reach[a, {thresholds + 2}] <- 0",
    )


def _write_categories(script: Script, ordered: OrderedRows, number: int, rows: Flags, power: Value) -> None:
    """An arm's shares add up to 1, so Poisson counts have the multinomial's likelihood."""
    seen = ordered.categories
    row, category = np.nonzero(seen.is_used)
    script.data |= {"row": row + 1, "lower": category + 1, "upper": seen.upper[row, category] + 2}
    script.data |= {"patients": seen.patients[row, category], "none": np.zeros(len(row))}
    script.loop(
        f"categories_{number}",
        np.flatnonzero(rows[row]),
        "share[c] <- max(1e-15, reach[row[c], lower[c]] - reach[row[c], upper[c]])",
        "patients[c] ~ dpois(n[row[c]] * share[c])"
        if power == 1
        else f"none[c] ~ dpois(1e-9 - {script.node(power)} * patients[c] * log(share[c]))",
        index="c",
    )


def _write_likelihood(script: Script) -> None:
    model = script.model
    seen = model.observations
    script.data |= {
        "r": seen.events,
        "n": seen.size,
        "y": seen.estimate,
        "v": seen.variance,
        "zero": np.zeros(len(model.study)),
    }
    mean = "eta[a]"
    if seen.ordered:
        _write_cut_points(script, seen.ordered)
        script.data |= {"follows": seen.ordered.follows, "crude": seen.ordered.crude_cuts}
        mean += " - inprod(follows[a, ], cut - crude)"
    script.lines.append("\n# Likelihood. A power is applied by the zeros trick.")
    if seen.link in INVERSE_LINKS:
        fitted = f"p[a] <- max(1e-15, min(1 - 1e-15, {INVERSE_LINKS[seen.link].format('eta[a]')}))"
        plain = "r[a] ~ dbin(p[a], n[a])"
        loss = "(-r[a] * log(p[a]) - (n[a] - r[a]) * log(1 - p[a]))"
    else:
        fitted = "log(mu[a]) <- eta[a]"
        plain = "r[a] ~ dpois(mu[a])"
        loss = "(mu[a] - r[a] + r[a] * (log(r[a] + 1e-300) - eta[a]))"
    for number, power in enumerate(dict.fromkeys(role.power for role in model.roles), 1):
        rows = np.array([role.power == power for role in model.roles])[model.role]
        weight = script.node(power)
        counted = plain if power == 1 else f"zero[a] ~ dpois(1e-9 + {weight} * {loss})"
        # Only without the bounds on p does JAGS see a logistic model, and update its coefficients together.
        linked = "logit(p[a]) <- eta[a]" if (seen.link, power) == ("logit", 1) else fitted
        if seen.ordered:
            _write_categories(script, seen.ordered, number, rows & seen.counted, power)
        else:
            script.loop(f"counted_{number}", np.flatnonzero(rows & seen.counted), linked, counted)
        script.loop(f"normal_{number}", np.flatnonzero(rows & ~seen.counted), f"y[a] ~ dnorm({mean}, {weight} / v[a])")


def _dump(values: Mapping[str, Array | float]) -> str:
    """In the format of R's dump(), which JAGS reads."""
    lines = []
    for name, value in values.items():
        array = np.asarray(value)
        numbers = ("NA" if np.isnan(number) else repr(number) for number in array.ravel(order="F").tolist())
        vector = f"c({', '.join(numbers)})"
        lines.append(f'"{name}" <- ' + (f"structure({vector}, .Dim = c{array.shape})" if array.ndim == 2 else vector))
    return "\n".join(lines) + "\n"


def _files(export: Exportable) -> Iterator[tuple[str, str]]:
    script = export.draft()
    chains = range(1, export.sampling.chains + 1)
    body = "\n".join(f"  {line}".rstrip() for text in script.lines for line in text.split("\n"))
    yield "model.bug", f"# Written by everyarm {__version__}. Run it with: jags run.cmd\nmodel {{\n{body}\n}}\n"
    code = re.sub(r"#.*", "", body)
    yield "data.R", _dump({name: value for name, value in script.data.items() if re.search(rf"\b{name}\b", code)})
    for chain, spread in zip(chains, np.linspace(-1, 1, len(chains))):
        seed = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {(export.sampling.seed + chain) % 2**31}\n'
        yield f"inits{chain}.R", _dump({name: start(spread) for name, start in script.starts.items()}) + seed
    commands = ["load glm", 'model in "model.bug"', 'data in "data.R"', f"compile, nchains({len(chains)})"]
    commands += [f'parameters in "inits{chain}.R", chain({chain})' for chain in chains]
    commands += [
        "initialize",
        "adapt 1000",
        "update 4000",
        *(f"monitor {node}" for node in script.monitors),
        "update 20000",
        "coda *",
        "exit",
    ]
    yield "run.cmd", "\n".join(commands) + "\n"
    yield "names.json", json.dumps(script.monitors, indent=2) + "\n"


def export_files(exports: Mapping[str, Exportable]) -> dict[str, str]:
    """The text of each file, by its path. Each model has the folder that it is listed under."""
    return {f"{folder}/{name}".lstrip("/"): text for folder, export in exports.items() for name, text in _files(export)}
