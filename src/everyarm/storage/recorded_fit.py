"""A fit as JSON records it: its tables, without its data or its draws."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from everyarm.analyses.bayes.fit import BayesianFit
from everyarm.analyses.borrow.prediction.fit import PredictionFit
from everyarm.analyses.nma.fit import FrequentistFit
from everyarm.core.errors import InputError
from everyarm.core.tables import Table
from everyarm.core.words import in_words
from everyarm.families.catalogue import MEASURES
from everyarm.families.links import LINKS
from everyarm.families.measures import PROBIT
from everyarm.readers.assembly import natural_order
from everyarm.render.blocks import Block, Heading
from everyarm.render.grids import grid
from everyarm.render.summary import describe, failure_blocks, notes_block, statistics_in_words
from everyarm.results.effects import Comparisons
from everyarm.results.estimand import Estimand, KnownBias
from everyarm.results.fit import Fit
from everyarm.results.full_fit import FullFit
from everyarm.results.spec import Better
from everyarm.storage.recorded_tables import notes_from, table_from
from everyarm.storage.refusals import NotInJson, not_in_json
from everyarm.terms.baseline_arms import Scope

STORED_MEASURES = {**MEASURES, PROBIT.name: PROBIT}
WHOLE_FITS: dict[str, type[FullFit]] = {"nma": FrequentistFit, "bayes": BayesianFit, "borrow": PredictionFit}
ON_THE_LINK = "node_split", "unrelated_means"  # the tables of `bayes` that are on its link's own measure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RecordedFit(Fit):
    """A fit that was loaded from JSON. It gives the tables that the file holds, and refuses what needs more."""

    document: Mapping[str, Any]
    tables: Mapping[str, Table]  # by the name of the method that gives each
    trials_fit: "RecordedFit | None" = None

    @property
    def on_link_scale(self) -> "RecordedFit":
        """With the labels of the tables that are on the link's own measure."""
        return replace(self, relative=_on_link_scale(self.relative, self.model))

    def __getattr__(self, name: str) -> Any:
        whole = None if name.startswith("_") else WHOLE_FITS.get(self.analysis)
        if whole is None or not (hasattr(whole, name) or name in {part.name for part in fields(whole)}):
            return super().__getattr__(name)
        if not inspect.isfunction(getattr(whole, name, None)):
            raise NotInJson(not_in_json(f"`{name}`"))

        def method(*arguments: Any, **options: Any) -> "RecordedFit":
            if name == "rct_only" and self.trials_fit:
                return self.trials_fit
            raise InputError(not_in_json(f"`{name}`"))

        return method

    def table(self, name: str, *arguments: Any, **options: Any) -> Table:
        asked = [value for value in (*arguments, *options.values()) if value is not None and value is not False]
        match name, asked:
            case "effects", [str(versus)] if versus != self.reference and versus in self.treatments:
                league = self.table("league")
                return league.take(np.flatnonzero(league["versus"] == versus))
            case "contributions", [str("study")]:
                return self.table("study_contributions")
            case _ if name not in self.tables:
                raise InputError(not_in_json(f"the file has no table `{name}`. Making it"))
            case (_, []) | ("contributions", [str("comparison")]) | ("effects", [str(self.reference)]):
                return self.tables[name]
            case "ranks", [str(better)] if better == self._better():
                return self.tables[name]
            case "certainty" | "thresholds", _:
                raise InputError(not_in_json(f"`{name}()` gives the file's own table. Making it again"))
        raise InputError(not_in_json(f"the file's `{name}` is not for {in_words(map(repr, asked))}. Making that"))

    def _better(self) -> Better | None:
        """The direction of the recorded ranks: whether the highest effect outscores the lowest."""
        scores = {row["treatment"]: row["score"] for row in self.tables["ranks"].rows()}
        effects = {row["treatment"]: row["estimate"] for row in self.tables["effects"].rows()} | {self.reference: 0.0}
        if not scores or not np.isfinite([effects[name] for name in scores]).all():
            return None
        lowest, *_, highest = sorted(scores, key=effects.__getitem__)
        return "higher" if scores[highest] > scores[lowest] else "lower"

    def to_dict(self) -> dict[str, Any]:
        return deepcopy(dict(self.document))

    def _of_trials_alone(self) -> Fit | None:
        return self.trials_fit


def _on_link_scale(labels: Comparisons, model: Mapping[str, Any]) -> Comparisons:
    is_conditional = labels.is_posterior and labels.estimand.kind == "conditional"
    own = LINKS[model["link"]].own_measure if is_conditional else None
    return replace(labels, estimand=Estimand(own, at=labels.estimand.at, bias=labels.estimand.bias)) if own else labels


def labels_from(document: Mapping[str, Any], treatments: Iterable[str]) -> Comparisons:
    model, details = document["model"], document.get("estimand_details", {})
    scope = Scope(details["population"], details["period"], details["follow_up"]) if details.get("population") else None
    bias = KnownBias(**details["bias"]) if "bias" in details else None
    measure = STORED_MEASURES[document["measure"]].up_to(details.get("horizon"))
    return Comparisons(
        treatments=tuple(sorted({document["reference"], *treatments}, key=natural_order)),
        reference=document["reference"],
        estimand=Estimand(measure, document["estimand"], model.get("at") or {}, scope, bias),
        level=model["level"],
        is_posterior=model["analysis"] != "nma",
    )


def fit_from(document: Mapping[str, Any], beside_it: Mapping[str, Any] | None = None, prefix: str = "") -> RecordedFit:
    """`beside_it` has further tables, whose keys start with `prefix`. By default they are in the document itself."""
    model, converged = document["model"], document["diagnostics"]["converged"]
    labels = labels_from(document, (row["treatment"] for row in document["effects"]))
    parameters = [{"parameter": name, **summary} for name, summary in document["parameters"].items()]
    own_details = document.get("details_of", {})
    tables = {
        "effects": table_from("effects", document["effects"], own_details.get("effects"), labels),
        "parameters": table_from("parameters", parameters, own_details.get("parameters"), labels),
    }
    further = beside_it or document
    for key, records in further.get("tables", {}).items():
        if key.startswith(prefix):
            name = key.removeprefix(prefix)
            own = _on_link_scale(labels, model) if name in ON_THE_LINK else labels
            tables[name] = table_from(name, records, further.get("table_details", {}).get(key), own)
    if document["risks"]:  # from the data, as `risks()` gives them
        pooled = table_from("risks", document["risks"], own_details.get("risks"), labels)
        if "risks" in tables and tables["risks"].records() != pooled.records():
            tables["given_risks"] = tables.pop("risks")
        tables.setdefault("risks", pooled)
    return RecordedFit(
        relative=labels,
        model=model,
        statistics=document["statistics"],
        diagnostics=document["diagnostics"],
        notes=notes_from(document, converged=converged),
        document=document,
        tables={name: table.marked_unless(converged) for name, table in tables.items()},
        trials_fit=fit_from(document["rct_only"]) if "rct_only" in document else None,
    )


@describe.register
def _describe(fit: RecordedFit) -> Iterator[Block]:
    yield from failure_blocks(fit.notes)
    yield Heading(f"Results of `{fit.analysis}` by everyarm {fit.model['version']}, from JSON")
    yield from (grid(table) for table in fit.tables.values() if len(table))
    if fit.trials_fit:
        yield grid(fit.trials_fit.table("effects").titled("Randomised trials only"))
    yield from statistics_in_words(fit)
    yield from notes_block(fit.notes)
