"""STC: model the patients' outcomes, and average its predictions over the published population."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from everyarm.analyses.adjust.pair import balance
from everyarm.analyses.adjust.pair.balance import RELIABLE_SIZE
from everyarm.analyses.adjust.pair.methods import Adjusted, Chosen, Method
from everyarm.analyses.adjust.pair.moments import matching_of
from everyarm.core.arrays import Floats
from everyarm.core.errors import InputError, Problem, refusal
from everyarm.core.formats import number_beside
from everyarm.core.notes import Caution, Note
from everyarm.core.summaries import wald
from everyarm.core.tables import Table
from everyarm.core.words import counted
from everyarm.engines.adjusting import regressions, standardising
from everyarm.engines.adjusting.contrasts import OfTimes
from everyarm.engines.adjusting.regressions import CoxRegression, Generalised, Regression
from everyarm.engines.adjusting.weights import effective_size

POINTS = 16_384
FAMILIES = {"binary": regressions.LOGISTIC, "continuous": regressions.LINEAR, "count": regressions.POISSON}
MODELS = {
    "binary": ("logistic", "log odds"),
    "continuous": ("linear", "mean"),
    "count": ("Poisson", "log rate"),
    "survival": ("Cox", "log hazard"),
}
FEWEST_FOR_A_TERM = 5  # events, or patients


class Stc(Method):
    @property
    def used(self) -> Chosen:
        return range(len(self.pair.studies.covariates))

    @cached_property
    def target(self) -> Floats:
        return self.simulate(POINTS)

    def _terms(self, chosen: Chosen) -> list[tuple[int | None, bool]]:
        """Each is a covariate or else 1, and is perhaps only for those on the index treatment."""
        modifiers = [at for at in chosen if self.pair.studies.is_modifier[at]]
        terms = [(at, False) for at in (*([None] if self.pair.studies.kind in FAMILIES else []), *chosen)]
        return terms + [(at, True) for at in (None, *modifiers) if self.pair.is_anchored]

    def _design(self, chosen: Chosen, covariates: Floats, is_treated: Floats | bool) -> Floats:
        centred = ((covariates - self.target_means) / self.shapes.sd).T
        one = np.ones(len(covariates))
        return np.transpose(
            [(one if at is None else centred[at]) * (is_treated if own else 1) for at, own in self._terms(chosen)]
        )

    def _model(self, chosen: Chosen) -> Regression:
        design = self._design(chosen, self.pair.covariates, self.pair.arms[0].astype(float))
        outcome, time = self.contrast.outcome[: len(design)], self.contrast.time[: len(design)]
        family = FAMILIES.get(self.pair.studies.kind)
        return Generalised(design, outcome, time, family) if family else CoxRegression(design, outcome, time)

    @cached_property
    def model(self) -> Regression:
        model, terms = self._model(self.used), self._terms(self.used)
        if len(model.design) < 2 * len(terms):
            raise refusal(
                f"{len(model.design)} patients cannot fit a model of {len(terms)} terms", "Name fewer `covariates`."
            )
        varying = [place for place, term in enumerate(terms) if term != (None, False)]
        centred = model.design[:, varying] - model.design[:, varying].mean(axis=0)
        for place, new_part in zip(varying, np.abs(np.diag(np.linalg.qr(centred, mode="r")))):
            if new_part < 1e-6:
                at, is_interaction = terms[place]
                found = "it follows from the other covariates" + (
                    ", or is constant, in one arm" if is_interaction else ""
                )
                remedy = f"Leave it out of the `{'modifiers' if is_interaction else 'covariates'}`."
                raise InputError(
                    Problem(found, remedy, column=self.pair.anchor if at is None else self.pair.studies.covariates[at])
                )
        return model

    def _estimate(self, model: Regression, chosen: Chosen) -> Adjusted:
        populations = [self._design(chosen, self.target, arm is self.pair.own[0]) for arm in self.pair.own]
        if isinstance(model, Generalised):
            result, slopes = standardising.of_means(model, self.contrast.measure, populations)
        else:
            assert isinstance(model, CoxRegression) and isinstance(self.contrast, OfTimes)
            result, slopes = standardising.of_times(model, self.contrast, populations)
        return self.jackknifed(result, model.leverage, np.ones(len(model.design)), model.variance_from_prior(slopes))

    def adjusted_for(self, chosen: Chosen) -> Adjusted:
        return self._estimate(self._model(chosen), chosen)

    @cached_property
    def result(self) -> Adjusted:
        return self._estimate(self.model, self.used)

    def _parameters(self) -> Table:
        names, sds, fitted = [], [], self.model.fitted
        for at, is_treated in self._terms(self.used):
            parts = [
                *([self.pair.treatment] if is_treated else []),
                *([] if at is None else [self.pair.studies.covariates[at]]),
            ]
            names.append(" × ".join(parts) or "intercept")
            sds.append(1 if at is None else self.shapes.sd[at])
        se = np.sqrt(self.model.dispersion * fitted.covariance.diagonal())
        columns = {"parameter": names} | wald(fitted.coefficients / sds, se / sds, self.spec.level).columns()
        model, scale = MODELS[self.pair.studies.kind]
        about = Note(
            "parameter_scale",
            f"These are conditional, on the scale of the {scale}, and for a patient at the target's means. They cannot "
            "be set against a published effect, which is marginal.",
        )
        interval = f"{100 * self.spec.level:g}% CI"
        return Table(
            f"The {model} model", columns, {"parameter": "label", "estimate": "estimate"}, (about,), interval=interval
        )

    def tables(self) -> dict[str, Table]:
        pair = self.pair
        roles = ["modifier" if pair.is_anchored and one else "prognostic" for one in pair.studies.is_modifier]
        return {
            "balance": balance.balance_table(pair, roles, self.target_means),
            "sizes": balance.sizes_table(pair, None),
            "parameters": self._parameters(),
        }

    def notes(self) -> Iterator[Note]:
        pair, (model, scale) = self.pair, MODELS[self.pair.studies.kind]
        yield Note(
            "outcome_model",
            f"A {model} model, in which each covariate moves the {scale} in a straight line, predicts the target's "
            "outcomes. They are averaged before they are compared.",
        )
        yield Note("interval", "The patients' part of the interval comes from a jackknife of that model.")
        yield from self.shapes.notes({pair.target: pair.population})
        if self.model.fitted.precision:
            text = "Some kind of patient always or never had the event, so a weak prior keeps the coefficients finite."
            yield Caution("separation", text)
        yield from self._about_support()

    def _about_support(self) -> Iterator[Note]:
        outcome, kind, terms = self.model.outcome, self.pair.studies.kind, self.model.design.shape[1]
        count, noun = (len(outcome), "patient") if kind == "continuous" else (int(outcome.sum()), "event")
        if kind == "binary" and 2 * count > len(outcome):
            count, noun = len(outcome) - count, "non-event"
        if count < FEWEST_FOR_A_TERM * terms:
            yield Caution(
                "overfitted", f"The model has {terms} terms and only {counted(count, noun)}, so it may be overfitted."
            )
        matching = matching_of(self.pair, self.used)
        if matching is None or (size := float(effective_size(matching.weights))) < RELIABLE_SIZE:
            how = (
                "No weights could match"
                if matching is None
                else f"Only {number_beside(size, RELIABLE_SIZE)} effective patients would be left by matching"
            )
            yield Caution(
                "extrapolation", f"{how} the patients to the target, so the result rests on the model's straight lines."
            )
