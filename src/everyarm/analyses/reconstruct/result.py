"""The result of `reconstruct`."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from everyarm.analyses.reconstruct.arm import ReconstructedArm
from everyarm.core.files import as_csv, write_new
from everyarm.core.hooks import above
from everyarm.core.kinds import Labels, Place
from everyarm.core.notes import Note, Notes, note_details
from everyarm.core.plot_spec import with_plot_keywords
from everyarm.core.tables import Table, Types, columns_of, plain
from everyarm.core.words import counted
from everyarm.readers.patients.arms import RECONSTRUCTED
from everyarm.results.result import FORMAT, Summarised

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

LABELS: Types = {"study": "label", "treatment": "label"}
MISS_TYPES: Types = {
    **LABELS,
    **dict.fromkeys(("n", "events", "at_risk_miss", "events_miss"), "count"),
    "median": "number",
    "mean_curve_miss": "share",
    "worst_curve_miss": "share",
}
ABOUT_MISSES = Note(
    "about_misses",
    "The curve's misses are the points' distances from it, in survival. The others are in patients: the worst miss of "
    "the numbers at risk, and the events less the total given.",
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Reconstruction(Summarised):
    """Patients whose Kaplan-Meier curves are those that were published. They are not the real patients."""

    converged: ClassVar[bool] = True  # its search always ends

    arms: tuple[ReconstructedArm, ...]
    default_study: str  # for a file, if the input names none
    notes: Notes
    time_headers: tuple[str, ...] = ()  # of the input, which may state a unit

    @property
    def studies(self) -> list[str]:
        """The studies that the input names."""
        return list(dict.fromkeys(arm.study for arm in self.arms if arm.study))

    @property
    def title(self) -> str:
        patients = sum(len(arm.patients) for arm in self.arms)
        return f"{counted(patients, 'patient')} reconstructed from {counted(len(self.arms), 'curve')}"

    @property
    def printed_tables(self) -> list[Table]:
        rows = ({**arm.name._asdict(), **arm.misses()} for arm in self.arms)
        return [self._named(Table("Misses", columns_of(rows), MISS_TYPES, (ABOUT_MISSES,), headers={"n": "Patients"}))]

    def _named(self, table: Table) -> Table:
        return table if self.studies else table.without("study")

    def _patients(self) -> Table:
        sizes = [len(arm.patients) for arm in self.arms]
        columns = {
            "study": np.array([arm.study or self.default_study for arm in self.arms], dtype=object).repeat(sizes),
            "treatment": np.array([arm.treatment for arm in self.arms], dtype=object).repeat(sizes),
            "time": np.concatenate([arm.patients.time for arm in self.arms]),
            "event": np.concatenate([arm.patients.event for arm in self.arms]).astype(int),
        }
        return Table("Patients", columns, {**LABELS, "time": "number", "event": "count"}, self.notes)

    def patients(self) -> "DataFrame":
        """The reconstructed patients.

        Returns:
            A row for each: `treatment`, `time`, and `event`, which is 1, or 0 if censored. `study` comes first, if the
            input names any.

        Example:
            >>> from pandas import DataFrame
            >>> points = DataFrame({"time": [0, 2, 5, 8], "survival": [1, 0.75, 0.5, 0.5]})
            >>> ea.reconstruct(points, n=4).patients()["event"].tolist()
            [1, 1, 0, 0]
        """
        return self._named(self._patients()).frame()

    def misses(self) -> "DataFrame":
        """How far each arm is from its points, its numbers at risk and its total.

        Returns:
            A row for each arm, with its size, events and median. A miss is NaN if there was nothing to meet.

        Example:
            >>> from pandas import DataFrame
            >>> points = DataFrame({"time": [0, 2, 5, 8], "survival": [1, 0.75, 0.5, 0.5]})
            >>> ea.reconstruct(points, n=4, events=2).misses()["events_miss"].tolist()
            [0.0]
        """
        return self.printed_tables[0].frame()

    @with_plot_keywords
    def plot(self, study: str | Sequence[str] = (), **options: Any) -> "Figure":
        """The reconstructed curves over the points, with their misses and numbers at risk.

        Args:
            study: One or several, each of which has a panel. By default, all.
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> from pandas import DataFrame
            >>> points = DataFrame({"time": [0, 2, 5, 8], "survival": [1, 0.75, 0.5, 0.5]})
            >>> ea.reconstruct(points, n=4).plot().savefig("curves.svg")
        """
        return above("plots")("reconstruction", self, Labels().read("study", study), **options)

    def csv(self) -> bytes:
        """What `to_csv` writes.

        Returns:
            The content of the file.

        Example:
            >>> from pandas import DataFrame
            >>> points = DataFrame({"time": [0, 2, 5, 8], "survival": [1, 0.75, 0.5, 0.5]})
            >>> ea.reconstruct(points, n=4).csv().splitlines()[0]
            b'study,treatment,time,event,reconstructed'
        """
        columns = plain(self._patients().columns)
        return as_csv([[*columns, RECONSTRUCTED], *([*row, "yes"] for row in zip(*columns.values()))])

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write the patients to a new file that `read` takes, marked as reconstructed and so not confidential.

        Args:
            path: The file.

        Returns:
            Nothing.

        Example:
            >>> from pandas import DataFrame
            >>> points = DataFrame({"time": [0, 2, 5, 8], "survival": [1, 0.75, 0.5, 0.5]})
            >>> ea.reconstruct(points, n=4, study="Smith 2020").to_csv("patients.csv")
        """
        write_new({Path(Place().read("path", path)): self.csv()})

    def to_dict(self) -> dict[str, Any]:
        """The results as `--json` prints them, unrounded.

        Returns:
            Under `curves`, each arm's misses, its inputs and its patients.

        Example:
            >>> from pandas import DataFrame
            >>> points = DataFrame({"time": [0, 2, 5, 8], "survival": [1, 0.75, 0.5, 0.5]})
            >>> ea.reconstruct(points, n=4).to_dict()["curves"][0]["events"]
            2
        """
        document = {
            "format": FORMAT,
            "curves": [arm.to_dict() for arm in self.arms],
            "default_study": self.default_study,
            "notes": self.notes,
            "note_details": note_details(self.notes),
        }
        return plain(document)
