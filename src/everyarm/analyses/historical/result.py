"""The result of `historical`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from everyarm.analyses.historical.design import design_table
from everyarm.analyses.historical.mixture import Mixture
from everyarm.analyses.historical.spec import DesignSpec
from everyarm.core.formats import number
from everyarm.core.hooks import above
from everyarm.core.notes import Note, Notes, note_details
from everyarm.core.plot_spec import OF_PLOTS
from everyarm.core.spec import Options, checked, options_of, with_keywords
from everyarm.core.summaries import Summary
from everyarm.core.tables import Table, Types, columns_of, plain
from everyarm.core.words import counted
from everyarm.data.dataset import Data
from everyarm.families.links import LINKS
from everyarm.results.result import FORMAT, Summarised

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

SUMMARY_TYPES: Types = {"quantity": "label", "estimate": "absolute"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HistoricalPrior(Summarised):
    """One treatment's studies pooled, and the prior that they give for its arm in a new trial."""

    treatment: str
    studies: tuple[str, ...]
    pooled: Summary  # the risk, rate or mean of a typical study
    predictive: Summary  # and of a new one
    tau: Summary  # on the link's scale
    mixture: Mixture  # which stands for the prediction
    model: Mapping[str, Any]
    diagnostics: Mapping[str, Any]
    notes: Notes
    source: Data | None = None  # JSON does not hold it

    @property
    def converged(self) -> bool:
        """Whether the fit converged. If not, its numbers must not be used."""
        return self.diagnostics["converged"]

    @property
    def noun(self) -> str:
        """What was pooled: "risk", "rate" or "mean"."""
        return self.mixture.conjugate.scale.noun

    @property
    def robust(self) -> Mixture:
        """The prior for a protocol, which is the mixture with its vague component."""
        return self.mixture.robust(self.model["robust"])

    @property
    def interval(self) -> str:
        """Such as "95% CrI"."""
        return f"{100 * self.model['level']:g}% CrI"

    @property
    def title(self) -> str:
        return f"{self.treatment}: the {self.noun} in {counted(len(self.studies), 'study', 'studies')}"

    @property
    def printed_tables(self) -> list[Table]:
        return [self._summaries(), self._components()]

    def _summaries(self) -> Table:
        rows = {
            f"Pooled {self.noun}": self.pooled,
            "Predicted for a new study": self.predictive,
            "The same, by the mixture": self.mixture.summary(self.model["level"]),
            "τ": self.tau,
        }
        note = Note(
            "about_pooled",
            f"The pooled {self.noun} is a typical study's, and the prediction is a new study's true {self.noun}. τ is "
            f"the SD between studies of the {LINKS[self.model['link']].words}.",
        )
        columns = columns_of({"quantity": name, **summary.columns()} for name, summary in rows.items())
        table = Table("Random-effects meta-analysis", columns, SUMMARY_TYPES, (note,), interval=self.interval)
        return table.marked_unless(self.converged)

    def _components(self) -> Table:
        columns, family, weight = self.robust.columns(), self.mixture.conjugate, self.model["robust"]
        text = f"Its effective sample size is {number(self.robust.effective_size)} {family.unit}"
        if weight:
            text += f", or {number(self.mixture.effective_size)} without the last component, which is vague"
        if not family.counts_events:
            text += f", at a patients' SD of {number(self.mixture.sd)}"
        title = f"{'Robust prior' if weight else 'Prior'} for a new trial: a mixture of {family.name} distributions"
        headers = {name: name for name in family.parameters}
        table = Table(
            title, columns, dict.fromkeys(columns, "number"), (Note("effective_size", f"{text}."),), headers=headers
        )
        return table.marked_unless(self.converged)

    def summary(self) -> "DataFrame":
        """The pooled value, the prediction for a new study, and the SD between studies.

        Returns:
            A row for each, with its posterior median and limits.

        Example:
            >>> ea.historical("example:spondylitis").summary()["estimate"].round(2).tolist()[0]
            0.25
        """
        return self._summaries().frame()

    def components(self) -> "DataFrame":
        """The robust prior, as a protocol would state it.

        Returns:
            A row for each component, with its weight and its two parameters. The vague one is last.

        Example:
            >>> ea.historical("example:spondylitis").components().values.tolist()[-1]
            [0.2, 1.0, 1.0]
        """
        return self._components().frame()

    @with_keywords(options_of(DesignSpec).values())
    def design(self, **options: Any) -> "DataFrame":
        """The type I error and power of a new trial whose control arm has the robust prior.

        Args:
            **options

        Returns:
            A row for each true control value, with both beside those of the same trial without borrowing.

        Example:
            >>> curves = ea.historical("example:spondylitis").design(n=(6, 24), difference=0.3, control=0.25)
            >>> bool(curves["power"][0] > curves["power_without"][0])
            True
        """
        return design_of(self, options).frame()

    @with_keywords({**options_of(DesignSpec), **OF_PLOTS}.values())
    def plot_design(self, **options: Any) -> "Figure":
        """The curves of `design`, with the prediction's interval shaded.

        Args:
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.historical("example:spondylitis").plot_design(n=(6, 24), difference=0.3).savefig("design.svg")
        """
        look = {name: options.pop(name) for name in OF_PLOTS if name in options}
        return above("plots")("design", self, design_of(self, options), **look)

    def to_dict(self) -> dict[str, Any]:
        """The results as `--json` prints them, unrounded.

        Returns:
            The `pooled` and `predictive` values, `tau`, and the `mixture` with its `ess`; then both again for `robust`.

        Example:
            >>> ea.historical("example:spondylitis").to_dict()["mixture"]["family"]
            'beta'
        """
        document = {
            "format": FORMAT,
            "treatment": self.treatment,
            "outcome": self.noun,
            "studies": self.studies,
            **{name: getattr(self, name)._asdict() for name in ("pooled", "predictive", "tau")},
            "mixture": self.mixture.to_dict(),
            "ess": self.mixture.effective_size,
            "robust": {"mixture": self.robust.to_dict(), "ess": self.robust.effective_size},
            "model": self.model,
            "diagnostics": self.diagnostics,
            "notes": self.notes,
            "note_details": note_details(self.notes),
        }
        return plain(document)


def design_of(prior: HistoricalPrior, options: Options) -> Table:
    spec = DesignSpec.taking(checked(options, options_of(DesignSpec)))
    return design_table(prior.mixture, prior.model["robust"], spec).marked_unless(prior.converged)
