"""The result of `borrow` by one method, whichever it is."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from everyarm.analyses.borrow.beside_trials import affected_first, beside_trials, log_length, with_affected
from everyarm.analyses.borrow.bias import link_for_bias
from everyarm.analyses.borrow.evidence import BorrowingPlan
from everyarm.analyses.borrow.spec import OneMethodSpec
from everyarm.core.notes import Note
from everyarm.core.tables import Table
from everyarm.engines.sampler.model import Model
from everyarm.families.links import LINKS
from everyarm.results.effects import Effects, effect_name, risk_name
from everyarm.results.fit import Fit
from everyarm.results.full_fit import FullFit, record_of
from everyarm.results.posterior_fit import PosteriorFit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BorrowingFit(PosteriorFit):
    """The result of `borrow` by one method. Its checks, such as `conflict`, are methods too: `dir(fit)` lists them."""

    KEPT: ClassVar[tuple[str, ...]] = ("trials_fit",)

    spec: OneMethodSpec
    is_trials_only: bool = False  # it is another fit's counterpart without the single-arm studies
    informs_trials: bool  # false where the single-arm studies say nothing of the randomised comparisons

    @cached_property
    @abstractmethod
    def plan(self) -> BorrowingPlan:
        """The model that was sampled, from which the checks start."""

    @abstractmethod
    def _fit_trials_alone(self) -> PosteriorFit: ...

    @cached_property
    def trials_fit(self) -> PosteriorFit | None:
        """That of the trials alone, if this one has more."""
        return self._fit_trials_alone() if self.borrows else None

    @property
    def borrows(self) -> bool:
        """Whether it was given single-arm studies."""
        return not self.is_trials_only and not self.source.randomised.all()

    @property
    def biased(self) -> str:
        """Whether the option `bias` acts on the "odds", "hazard", "rate" or "mean"."""
        return str(LINKS[link_for_bias(self.link, is_asked=False)].biased)

    @property
    def label(self) -> str:
        """The method's short name."""
        return self.model["label"]

    @property
    def title(self) -> str:
        return f"{'Randomised trials only' if self.is_trials_only else 'Trials with single-arm studies'}: {self.label}"

    @property
    def printed_tables(self) -> list[Table]:
        if not self.borrows:
            return [*super().printed_tables, *([self.table("risks")] if self.scope and not self.relative.cuts else [])]
        effects = affected_first(self.table("beside_rct_only"))
        shown = {self.reference, *effects["treatment"].tolist()}
        others = []
        if self.scope and self.relative.cuts:
            others.append(self.table("risks"))
        elif self.scope and self.rct_only().scope:
            others.append(self._beside("risks", risk_name))
        others.append(self.table("borrowed"))
        others = [one.take(np.flatnonzero([name in shown for name in one["treatment"]])) for one in others]
        return [effects, *others, *([self.table("differences")] if self.spec.covariates else [])]

    @property
    def companions(self) -> Mapping[str, FullFit]:
        return {"rct_only": self.rct_only()}

    def rct_only(self) -> PosteriorFit:
        """The same model without the single-arm studies, which is what borrowing should be judged against.

        Returns:
            A fit of the trials that are linked to the reference. Under the default method it is that of `bayes`.

        Example:
            >>> len(ea.borrow("example:spondylitis").rct_only().data.studies)
            1
        """
        return self.trials_fit or self

    def _own_tables(self) -> dict[str, Callable[..., Table]]:
        return super()._own_tables() | {"beside_rct_only": self._effects_beside}

    def _effects_beside(self) -> Table:
        return with_affected(self._beside("effects", effect_name), informs_trials=self.informs_trials)

    def _beside(self, table: str, quantity: Callable[[str], str]) -> Table:
        alone = self.rct_only()
        chains = [one.posterior if table == "effects" else one._chains() for one in (self, alone)]

        def error_of(treatment: str) -> float:
            return float(np.linalg.norm([log_length(one[quantity(treatment)], self.level)[1] for one in chains]))

        return beside_trials(self.table(table), alone.table(table), error_of if self.informs_trials else None)

    def _of_trials_alone(self) -> Fit | None:
        return self.trials_fit

    def _about_scale(self) -> Note:
        text = f"Means, biases and SDs are on the scale of the {LINKS[self.link].words}."
        if self.estimand.bias:
            text += " They are those after the correction for the assumed bias."
        return Note("parameter_scale", text)


def record_of_borrowing(
    spec: OneMethodSpec, plan: BorrowingPlan, effects: Effects, model: Model, *, is_trials_only: bool = False
) -> dict[str, Any]:
    return record_of(
        "borrow",
        spec,
        effects,
        link=plan.link,
        label=plan.method.trials_label if is_trials_only else plan.method.label,
        trials_only=is_trials_only,
        informs_trials=plan.informs_trials,
        prior=spec.user_priors.as_text(),
        prior_distributions=model.describe_priors(),
    )
