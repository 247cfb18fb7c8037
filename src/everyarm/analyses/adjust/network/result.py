"""The result of ML-NMR."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from everyarm.analyses.adjust.network.tables import effects_table, with_class_note
from everyarm.analyses.adjust.result import Adjustment
from everyarm.core.arrays import Floats
from everyarm.core.errors import refusal
from everyarm.core.kinds import Choice
from everyarm.results.effects import Effects
from everyarm.results.posterior_fit import chains_table
from everyarm.results.ranking import rank_table
from everyarm.results.spec import Better

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NetworkAdjustment(Adjustment):
    """Every treatment of a network, in one target population. It holds draws, and no patient's row."""

    relative: Effects
    unadjusted: Effects
    posterior: Mapping[str, Floats]  # each (chains, draws)

    def effects(self, reference: str | None = None) -> "DataFrame":
        """The marginal effects in the target population, each beside its `unadjusted` one.

        Args:
            reference: Another treatment to compare with, which needs no refit.

        Returns:
            A row for each other treatment.

        Example:
            >>> files = "example:simulated-network-patients", "example:simulated-network-summaries"
            >>> fit = ea.adjust(*files, method="ml-nmr", target="Trial 3", effects="common")
            >>> fit.effects(reference="Drug B")["treatment"].tolist()
            ['Drug A', 'Drug C', 'Placebo']
        """
        if reference is None:
            return super().effects()
        names = self.relative.treatments
        versus = names.index(Choice(choices=names).read("reference", reference))
        table = effects_table(self.relative, self.unadjusted, versus, self.model["target"])
        return table.marked_unless(self.converged).frame()

    def league(self) -> "DataFrame":
        """Every treatment against every other, as marginal effects in the target population.

        Returns:
            A row for each `treatment` and `versus`, both ways round.

        Example:
            >>> files = "example:simulated-network-patients", "example:simulated-network-summaries"
            >>> fit = ea.adjust(*files, method="ml-nmr", target="Trial 3", effects="common")
            >>> len(fit.league())
            12
        """
        return self.table("league").frame()

    def ranks(self, better: Better | None = None) -> "DataFrame":
        """The treatments in order in the target population, best first.

        Args:
            better: Whether "higher" or "lower" outcomes are good. It must be given.

        Returns:
            Each one's score (SUCRA), its median rank, and the probability of each rank.

        Example:
            >>> files = "example:simulated-network-patients", "example:simulated-network-summaries"
            >>> fit = ea.adjust(*files, method="ml-nmr", target="Trial 3", effects="common")
            >>> fit.ranks(better="higher")["treatment"][0]
            'Drug B'
        """
        table = with_class_note(rank_table(self.relative, better))
        return (
            table.titled(f'Ranks in the population of "{self.model["target"]}"').marked_unless(self.converged).frame()
        )

    def risks(self) -> "DataFrame":
        """The risk or mean under each treatment, averaged over the target population.

        Returns:
            A row for each treatment, the reference among them.

        Example:
            >>> files = "example:simulated-network-patients", "example:simulated-network-summaries"
            >>> fit = ea.adjust(*files, method="ml-nmr", target="Trial 3", effects="common")
            >>> len(fit.risks())
            4
        """
        if "risks" not in self.tables:
            found = f'"{self.model["target"]}" has no results in the network, and so no mean'
            raise refusal(found, f'Give `adjust` that under "{self.model["reference"]}" as `baseline_risk`.')
        return self.table("risks").frame()

    def conditional(self) -> "DataFrame":
        """The effects for a patient who has the target's mean covariates, on the link's own measure.

        Returns:
            A row for each treatment but the reference. They cannot be set against a trial's marginal result.

        Example:
            >>> files = "example:simulated-network-patients", "example:simulated-network-summaries"
            >>> fit = ea.adjust(*files, method="ml-nmr", target="Trial 3", effects="common")
            >>> fit.conditional()["estimand"][0]
            'conditional'
        """
        return self.table("conditional").frame()

    def parameters(self) -> "DataFrame":
        """The regression's coefficients, with any τ and the patients' residual SDs.

        Returns:
            A row for each, on the scale of the link and per unit of each covariate.

        Example:
            >>> files = "example:simulated-network-patients", "example:simulated-network-summaries"
            >>> fit = ea.adjust(*files, method="ml-nmr", target="Trial 3", effects="common")
            >>> fit.parameters()["parameter"][3]
            'slope[age]'
        """
        return self.table("parameters").frame()

    def interactions(self) -> "DataFrame":
        """What shows how the modifiers change each treatment's effect.

        Returns:
            Each treatment's `class`, and what it `rests_on`: its own patients, its class or published summaries.

        Example:
            >>> files = "example:simulated-network-patients", "example:simulated-network-summaries"
            >>> fit = ea.adjust(*files, method="ml-nmr", target="Trial 3", effects="common")
            >>> fit.interactions()["rests_on"].tolist()
            ['own patients', 'its class', 'its class', 'own patients']
        """
        return self.table("interactions").frame()

    def integration(self) -> "DataFrame":
        """How well a few points stand for each published arm's patients, and for the target's.

        Returns:
            A row for each, with its `points` and its `error` in posterior SDs.

        Example:
            >>> files = "example:simulated-network-patients", "example:simulated-network-summaries"
            >>> fit = ea.adjust(*files, method="ml-nmr", target="Trial 3", effects="common")
            >>> bool(fit.integration()["error"].max() < 0.05)
            True
        """
        return self.table("integration").frame()

    def draws(self) -> "DataFrame":
        """Every posterior draw. Each `effect` and `risk` is marginal, and in the target population.

        Returns:
            A row for each `chain` and `draw`, and a column for each quantity. Ratios are on the log scale.

        Example:
            >>> files = "example:simulated-network-patients", "example:simulated-network-summaries"
            >>> fit = ea.adjust(*files, method="ml-nmr", target="Trial 3", effects="common")
            >>> list(fit.draws())[:3]
            ['chain', 'draw', 'effect[Drug A]']
        """
        return chains_table(self.posterior).noting(*self.tables["league"].notes).marked_unless(self.converged).frame()
