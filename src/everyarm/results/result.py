"""What every result can do: print, pickle and be saved."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from everyarm.core.files import write_new
from everyarm.core.hooks import above
from everyarm.core.kinds import Flag, Place
from everyarm.core.notes import Notes
from everyarm.core.tables import Table

FORMAT = 1  # of results as JSON
Primed = TypeVar("Primed", bound="Result")


class Displayed:
    def __repr__(self) -> str:
        return above("text")(self)

    def _repr_html_(self) -> str:
        return above("html")(self)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Displayed):
    """Its fields are data. All else is worked out from them when it is first needed, and is not stored unless KEPT."""

    KEPT: ClassVar[tuple[str, ...]] = ()  # cached properties that hold numbers which have been shown, or may be

    def __getstate__(self) -> dict[str, Any]:
        stored = {part.name for part in fields(self)} | set(self.KEPT)
        return {name: value for name, value in vars(self).items() if name in stored}

    def save(self, path: str | PathLike[str], patients: bool = False) -> None:
        """Write all of this result, with its data and any draws, to a file that `load` opens.

        Args:
            path: A new file, by convention ending in .everyarm. One that holds something else is never replaced.
            patients: Include real patients' rows. They are confidential, so by default only their totals are saved.

        Returns:
            Nothing.

        Example:
            >>> ea.bayes("example:antiplatelet").save("fit.everyarm")
            >>> ea.load("fit.everyarm").reference
            'Control'
        """
        with_patients = Flag().read("patients", patients)
        write_new({Path(Place().read("path", path)): above("archive")(self, with_patients=with_patients)})


def primed(result: Primed, **known: Any) -> Primed:
    """With some of its cached properties filled in, by whoever has just worked them out."""
    vars(result).update(known)
    return result


class Summarised(Result, ABC):
    """A result of several fits, which prints as its tables, its notes and any conclusions."""

    notes: Notes

    @property
    @abstractmethod
    def title(self) -> str:
        """What it prints under."""

    @property
    @abstractmethod
    def printed_tables(self) -> list[Table]:
        """Those that it prints."""

    @cached_property
    def conclusions(self) -> list[str]:
        """Its findings as sentences, if it has any."""
        return []
