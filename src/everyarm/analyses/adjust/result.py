"""What every result of `adjust` offers, whether it has just been made or was loaded from JSON."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from everyarm.core.errors import refusal
from everyarm.core.hooks import above
from everyarm.core.kinds import Choice
from everyarm.core.notes import Notes, note_details
from everyarm.core.plot_spec import with_plot_keywords
from everyarm.core.tables import Table, plain, tables_as_json
from everyarm.data.dataset import Data, Origin
from everyarm.results.estimand import Estimand
from everyarm.results.result import FORMAT, Summarised

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

METHODS = {
    "maic": "Matching-adjusted indirect comparison (MAIC)",
    "stc": "Simulated treatment comparison (STC)",
    "ml-nmr": "Multilevel network meta-regression (ML-NMR)",
}
PRINTED = (
    "effects",
    "parts",
    "risks",
    "balance",
    "sizes",
    "weights",
    "overlap",
    "interactions",
    "steps",
    "tipping",
    "measured",
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Adjustment(Summarised):
    """Effects in one target population, with all that an assessor asks of them. Its tables hold no patient's row."""

    estimand: Estimand
    model: Mapping[str, Any]  # every option as it was resolved, with `is_anchored`, `kind`, `outcome` and the version
    tables: Mapping[str, Table]
    findings: tuple[str, ...]
    diagnostics: Mapping[str, Any]
    notes: Notes
    origins: tuple[Origin, ...]  # each file's name and checksum

    @property
    def title(self) -> str:
        return METHODS[self.model["method"]]

    @property
    def converged(self) -> bool:
        """Whether the fit converged. If not, its numbers must not be used."""
        return self.diagnostics["converged"]

    @cached_property
    def conclusions(self) -> list[str]:
        """Its findings as sentences."""
        return list(self.findings)

    @property
    def printed_tables(self) -> list[Table]:
        return [self.table(name).without("anchoring") for name in PRINTED if name in self.tables]

    def table(self, name: str) -> Table:
        """Any of its tables, with typed columns, as a report shows it.

        Args:
            name: One of the keys of `tables`, such as "effects", "balance" or "steps".

        Returns:
            A `Table`, with ratios as their logs.

        Example:
            >>> ea.adjust("example:simulated-patients", "example:simulated-summaries").table("effects").measure
            'OR'
        """
        return self.tables[Choice(choices=tuple(self.tables)).read("name", name)].marked_unless(self.converged)

    def effects(self) -> "DataFrame":
        """The marginal effects in the target population, each beside its `unadjusted` one.

        Returns:
            A row for each comparison with the reference, which says whether it is anchored.

        Example:
            >>> ea.adjust("example:simulated-patients", "example:simulated-summaries").effects()["anchoring"][0]
            'unanchored'
        """
        return self.table("effects").frame()

    def balance(self) -> "DataFrame":
        """Each covariate among your patients, beside the target population.

        Returns:
            A row for each published summary. For MAIC it has the value before and after weighting.

        Example:
            >>> ea.adjust("example:simulated-patients", "example:simulated-summaries").balance()["covariate"][0]
            'age'
        """
        return self.table("balance").frame()

    def steps(self) -> "DataFrame":
        """How the result moves as the covariates are added, one at a time and in the order given.

        Returns:
            Rows from the unadjusted result to the adjusted one, with the covariate that was `added`.

        Example:
            >>> ea.adjust("example:simulated-patients", "example:simulated-summaries").steps()["added"][1]
            'age'
        """
        return self.table("steps").frame()

    def as_study(self) -> Data:
        """A MAIC or an STC as evidence for `nma`, `bayes` or `borrow`, which also take the result itself.

        Returns:
            Your study as it was adjusted, and the published one. Joined to other data, it replaces any copy of yours
            and gives way to any copy of theirs. Its `notes` and `adjusted` say where it came from.

        Example:
            >>> ea.adjust("example:simulated-patients", "example:simulated-summaries").as_study().studies
            ('Simulated single arm', 'Simulated cohort')
        """
        if self.model["method"] == "ml-nmr":
            raise refusal(
                "ML-NMR has analysed a whole network already, so as a study it would count those trials twice",
                'Give `adjust` every study, or use the `method` "maic" or "stc".',
            )
        return self._as_study()

    def _as_study(self) -> Data:
        raise refusal("a result that was loaded from JSON cannot join a network", "Store it with `save`.")

    @with_plot_keywords
    def plot_forest(self, **options: Any) -> "Figure":
        """Each adjusted effect, above its unadjusted one.

        Args:
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> fit = ea.adjust("example:simulated-patients", "example:simulated-summaries")
            >>> fit.plot_forest().savefig("forest.svg")
        """
        return above("plots")("adjusted", self, **options)

    @with_plot_keywords
    def plot_balance(self, **options: Any) -> "Figure":
        """Each covariate's gap from the target, in SDs; for MAIC, before and after weighting.

        Args:
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> fit = ea.adjust("example:simulated-patients", "example:simulated-summaries")
            >>> fit.plot_balance().savefig("balance.svg")
        """
        return above("plots")("balance", self, **options)

    @with_plot_keywords
    def plot_steps(self, **options: Any) -> "Figure":
        """The result as the covariates are added one at a time.

        Args:
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> fit = ea.adjust("example:simulated-patients", "example:simulated-summaries")
            >>> fit.plot_steps().savefig("steps.svg")
        """
        return above("plots")("steps", self, **options)

    def to_dict(self) -> dict[str, Any]:
        """The results as `--json` prints them: unrounded, with ratios on the log scale.

        Returns:
            The keys that docs/results.md lists.

        Example:
            >>> ea.adjust("example:simulated-patients", "example:simulated-summaries").to_dict()["estimand"]
            'marginal'
        """
        tables = {name: self.table(name) for name in self.tables}
        document = {
            "format": FORMAT,
            "adjustment": self.model["method"],
            "measure": self.estimand.measure.name,
            "scale": self.estimand.scale,
            "estimand": self.estimand.kind,
            "estimand_details": self.estimand.details() | {"model": self.title},
            "reference": self.model["reference"],
            "target": self.model["target"],
            "model": self.model,
            "effects": tables["effects"].records(),
            "diagnostics": self.diagnostics,
            "origins": list(map(asdict, self.origins)),
            "conclusions": self.conclusions,
            "notes": self.notes,
            "note_details": note_details(self.notes),
        }
        return plain(document | tables_as_json(tables))
