"""A fit that holds its data and its spec, and so can give any table."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from everyarm.core.hooks import above
from everyarm.core.kinds import Label, Text
from everyarm.core.notes import Note, note_details, reworded
from everyarm.core.plot_spec import with_plot_keywords
from everyarm.core.spec import Spec
from everyarm.core.summaries import Summary
from everyarm.core.tables import NOT_CONVERGED, Table, Types, plain
from everyarm.core.version import __version__
from everyarm.core.words import counted
from everyarm.data.dataset import Data
from everyarm.data.reference import choose_reference
from everyarm.families.catalogue import absolute_scale
from everyarm.results.absolute import Baseline, absolute_table, given_baseline, no_baseline
from everyarm.results.effects import Effects
from everyarm.results.fit import Fit
from everyarm.results.ranking import rank_table
from everyarm.results.result import FORMAT
from everyarm.results.spec import Better, GivenBaseline
from everyarm.terms.baseline_arms import Scope

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Made = TypeVar("Made")
PARAMETER_TYPES: Types = {"parameter": "label", "estimate": "estimate"}
TABLES_OF_STRUCTURES = {
    "classes": "classes",
    "components": "components",
    "combinations": "combinations",
    "dose": "doses",
}


def record_of(analysis: str, spec: Spec, effects: Effects, **resolved: Any) -> dict[str, Any]:
    """What `Fit.model` holds."""
    labels = {"measure": effects.estimand.measure.name, "reference": effects.reference}
    return {"analysis": analysis, **vars(spec), **labels, **resolved, "version": __version__}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FullFit(Fit):
    source: Data  # as it was given
    data: Data  # the studies that were used
    spec: Spec  # as it was asked for
    relative: Effects
    scope: Scope | None  # of the absolute effects, where the data give them

    @property
    @abstractmethod
    def title(self) -> str:
        """The model's name."""

    @property
    @abstractmethod
    def description(self) -> str:
        """The data and the model, in a line."""

    @cached_property
    @abstractmethod
    def parameter_summaries(self) -> Mapping[str, Summary]:
        """The model's other parameters, by name."""

    @cached_property
    def baseline(self) -> Baseline | None:
        """The reference's outcome as the data give it, on the scale of the link."""
        return None

    @property
    def is_random(self) -> bool:
        """Whether the effects vary between trials: `nma` cannot let them where no trial has another to differ from."""
        return self.on_link_scale.relative.joint.is_random

    @property
    def on_link_scale(self) -> "FullFit":
        """The fit whose effects add to a baseline: this one, unless its measure was derived from another."""
        return self

    @property
    def link_scale(self) -> str:
        """In words, what the model's parameters are measured in."""
        return self.on_link_scale.measure.analysis_scale

    @property
    def tau_meaning(self) -> str:
        """In words, what τ is."""
        return f"the SD between trials of the {self.link_scale}"

    @property
    def printed_tables(self) -> list[Table]:
        """Those that come first when it is printed."""
        tables = [self.table("effects").without("versus")]
        if self.relative.cuts and self.scope:
            tables.append(self.table("risks"))
        return tables + [self.table(name).without("versus") for name in self.structure_tables]

    @property
    def structure_tables(self) -> tuple[str, ...]:
        """The names of those that give its classes, components or doses, and that judge them."""
        own = tuple(table for option, table in TABLES_OF_STRUCTURES.items() if self.model.get(option))
        return (*own, "structure") if own else ()

    @property
    def further_tables(self) -> tuple[str, ...]:
        """The names of any that only its kind of model has."""
        return ()

    @property
    def companions(self) -> Mapping[str, "FullFit"]:
        """Fits that are always shown beside this one, by their keys in the command's JSON."""
        return {}

    @cached_property
    def _memory(self) -> dict[str, Any]:
        return {}

    def _own_tables(self) -> dict[str, Callable[..., Table]]:
        return {
            "effects": self._effects,
            "league": self.relative.league,
            "ranks": partial(rank_table, self.relative),
            "risks": self._risks,
            "parameters": self._parameters,
        }

    def table(self, name: str, *arguments: Any, **options: Any) -> Table:
        def work() -> Table:
            own = self._own_tables()
            make = own[name] if name in own else partial(above("check_table"), self, name)
            return make(*arguments, **options).marked_unless(self.converged)

        name = Text().read("name", name)
        is_plain = not arguments and all(value is None for value in options.values())
        return remembered(self, f"table {name}", work) if is_plain else work()

    def _effects(self, reference: str | None = None) -> Table:
        if reference is None:
            return self.relative.against(self.relative.versus)
        return self.relative.against(choose_reference(self.data, Label().read("reference", reference))[0])

    def _baseline_for(self, given: GivenBaseline) -> Baseline:
        if given is not None:
            return given_baseline(self.relative, absolute_scale(self.data, self.measure), given)
        if self.baseline is None:
            raise no_baseline(self.relative, self.notes)
        return self.baseline

    def _risks(self, baseline_risk: GivenBaseline = None) -> Table:
        fit = self.on_link_scale if baseline_risk is None else self
        return absolute_table(fit.relative, absolute_scale(fit.data, fit.measure), fit._baseline_for(baseline_risk))

    def _parameter_notes(self) -> Iterator[Note]:
        estimated = [name for name, one in self.parameter_summaries.items() if np.isfinite(one.estimate)]
        is_tau = [name.partition("[")[0] == "tau" for name in estimated]
        if any(is_tau):
            yield about_tau(self)
        if not all(is_tau):
            yield self._about_scale()

        if self.relative.cuts:
            text = (
                f'A cut point is how much harder its threshold is to reach than "{self.relative.cuts.thresholds[0]}".'
            )
            yield Note("about_cut_points", text)
        if any(name.startswith("ed50") for name in estimated):
            yield Note("about_ed50", "Emax is the most that an agent can do, and ED50 the dose that does half of it.")

    def _about_scale(self) -> Note:
        if self.structure_label or self.relative.cuts:
            subject = "But for an ED50, the" if self.model.get("dose") in ("emax", "emax-shared") else "The"
            return Note(
                "parameter_scale", f"{subject} parameters are on the scale whose differences are the {self.link_scale}."
            )
        return Note(
            "parameter_scale", f"Slopes and baselines are on the scale whose differences are the {self.link_scale}."
        )

    def _parameters(self) -> Table:
        summaries = self.parameter_summaries
        columns = {part: [float(getattr(one, part)) for one in summaries.values()] for part in Summary._fields}
        return self.relative.table(
            "Parameters", {"parameter": list(summaries), **columns}, PARAMETER_TYPES, notes=self._parameter_notes()
        )

    @with_plot_keywords
    def plot_studies(self, better: Better | None = None, subgroup: str | None = None, **options: Any) -> "Figure":
        """The classic forest plot: each trial's arms, weight and effect, above the diamond that pools them.

        Args:
            better: Whether "higher" or "lower" outcomes are good, to say which side favours whom.
            subgroup: A column of categories, each of which is pooled by itself.
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.nma("example:antiplatelet").plot_studies(better="lower").savefig("studies.svg")
        """
        return above("plots")("studies", self, better, subgroup, **options)

    @with_plot_keywords
    def plot_responses(self, baseline_risk: GivenBaseline = None, **options: Any) -> "Figure":
        """For an ordered outcome, each treatment's patients as a bar that is split at the thresholds.

        Args:
            baseline_risk: The reference's chance of reaching the first. By default it comes from the data.
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.nma("example:psoriasis").plot_responses().savefig("responses.svg")
        """
        return above("plots")("responses", self, baseline_risk, **options)

    def to_dict(self) -> dict[str, Any]:
        effects = self.table("effects")
        risks = self.table("risks") if self.scope else Table("", {}, {})
        notes = [*self.notes, *(note for note in self._parameter_notes() if note not in self.notes)]
        notes += [reworded(note, f"Risks: {note}") for note in risks.notes if note not in (*notes, NOT_CONVERGED)]
        return {
            "format": FORMAT,
            "measure": self.measure.name,
            "scale": self.estimand.scale,
            "estimand": self.estimand.kind,
            "estimand_details": self.estimand.details() | {"model": self.title},
            "reference": self.reference,
            "risks_for": self.scope and asdict(self.scope),
            "model": plain(self.model),
            "effects": effects.records(),
            "risks": risks.records(),
            "parameters": plain({name: one._asdict() for name, one in self.parameter_summaries.items()}),
            "statistics": plain(self.statistics),
            "diagnostics": plain(self.diagnostics),
            "notes": plain(notes),
            "note_details": note_details(notes),
            "details_of": {
                "effects": effects.details(),
                "risks": risks.details(),
                "parameters": self.table("parameters").details(),
            },
        }


def remembered(fit: FullFit, key: str, work: Callable[[], Made]) -> Made:
    """Work that follows from the fit alone, done once however many tables and figures need it."""
    if key not in fit._memory:
        fit._memory[key] = work()
    return fit._memory[key]


def about_tau(fit: FullFit) -> Note:
    return Note("tau_scale", f"τ is {fit.tau_meaning}.")


def size_of(fit: FullFit) -> str:
    return f"{counted(len(fit.data.studies), 'study', 'studies')} of {len(fit.treatments)} treatments"


def kind_of_analysis(fit: FullFit) -> str:
    return "network meta-analysis" if len(fit.treatments) > 2 else "meta-analysis"


def structure_in_title(fit: FullFit) -> str:
    return f", {fit.structure_label} model" if fit.structure_label else ""
