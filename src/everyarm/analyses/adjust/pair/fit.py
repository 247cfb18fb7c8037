"""The results of MAIC and STC."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from everyarm.analyses.adjust.result import Adjustment
from everyarm.core.arrays import Array, Floats, Ints
from everyarm.core.errors import refusal
from everyarm.core.hooks import above
from everyarm.core.plot_spec import with_plot_keywords
from everyarm.core.tables import Table
from everyarm.data.dataset import Data
from everyarm.readers.reading import read

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Weights:
    """With an element for each patient."""

    line: Ints
    treatment: Array
    weight: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IndirectComparison(Adjustment):
    """One treatment of yours against one that was published, in the published study's population."""

    for_networks: Data | None = None

    def _as_study(self) -> Data:
        if self.for_networks is None:
            raise refusal(
                "an unanchored comparison of times cannot join a network: `borrow` needs curves, and takes no weights",
                "Report it beside the network. `borrow` can take the patients' times as they were observed.",
            )
        return read(self.for_networks)

    def _require_no_anchor(self) -> None:
        if self.model["is_anchored"]:
            raise refusal("only an unanchored comparison has a tipping point", "See `steps` for this one.")

    def tipping(self) -> "DataFrame":
        """For an unanchored comparison, how strong an unmeasured factor must be to change the conclusion.

        Returns:
            A row for each `gap` between the studies. The tables "measured" and "e_values" go beside it.

        Example:
            >>> ea.adjust("example:simulated-patients", "example:simulated-summaries").tipping()["gap"].tolist()
            [0.1, 0.2, 0.3, 0.5, 1.0]
        """
        self._require_no_anchor()
        return self.table("tipping").frame()

    @with_plot_keywords
    def plot_tipping(self, **options: Any) -> "Figure":
        """For an unanchored comparison, the unmeasured factors that would change it, beside the measured ones.

        Args:
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.adjust("example:simulated-patients", "example:simulated-summaries").plot_tipping().savefig("tip.svg")
        """
        self._require_no_anchor()
        return above("plots")("unmeasured", self, **options)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MatchedComparison(IndirectComparison):
    """By MAIC."""

    by_patient: Weights | None  # which are stored only if the patients are asked for

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"by_patient": None}

    def __copy__(self) -> Self:
        """Unlike a pickle, a copy is stored nowhere, and so keeps the weights."""
        return replace(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return replace(self, **deepcopy(super().__getstate__(), memo))

    def weights(self) -> "DataFrame":
        """Each patient's weight, which is as confidential as their row. The table "weights" sums them up.

        Returns:
            In the order of the patients' table, the `line` of each that was used, where the header is line 1, and
            their `treatment` and `weight`. The weights average 1.

        Example:
            >>> weights = ea.adjust("example:simulated-patients", "example:simulated-summaries").weights()
            >>> round(float(weights["weight"].mean()), 6)
            1.0
        """
        return self.weights_table.frame()

    @property
    def weights_table(self) -> Table:
        """What `weights` shows."""
        if self.by_patient is None:
            raise refusal(
                "each patient's weight is confidential, and was not stored with this result",
                'Fit it again, or save it with `patients`. The table "weights" has their distribution.',
            )
        return Table("Weights", vars(self.by_patient), {"line": "count", "treatment": "label", "weight": "number"})

    @with_plot_keywords
    def plot_weights(self, **options: Any) -> "Figure":
        """A histogram of each arm's weights, with its effective sample size.

        Args:
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.adjust("example:simulated-patients", "example:simulated-summaries").plot_weights().savefig("w.svg")
        """
        return above("plots")("weights", self, **options)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SimulatedComparison(IndirectComparison):
    """By STC."""

    def parameters(self) -> "DataFrame":
        """The model of the patients' outcomes.

        Returns:
            A row for each coefficient. They are conditional, and on the scale of the link.

        Example:
            >>> fit = ea.adjust("example:simulated-patients", "example:simulated-summaries", method="stc")
            >>> fit.parameters()["parameter"].tolist()[:2]
            ['intercept', 'age']
        """
        return self.table("parameters").frame()
