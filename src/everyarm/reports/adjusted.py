"""What a report knows of its population-adjusted comparisons, which stand beside its outcomes or alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from everyarm.analyses.adjust.result import Adjustment
from everyarm.core.notes import Caution, Note, Notes, failures, once_each, reworded, without_failures
from everyarm.core.spec import Options
from everyarm.core.words import counted
from everyarm.reports.outcome import FAULT
from everyarm.reports.pins import Pins


@dataclass(frozen=True, eq=False, kw_only=True)
class NamedAdjustment:
    """One of them."""

    heading: str
    fit: Adjustment
    options: Options  # the report's own, which say how to draw its figures
    joins: bool = False  # the network, as a study
    pins: Pins | None = None
    changes: tuple[str, ...] = ()  # since an earlier report
    notes: Notes = ()  # of its settings
    omitted: Mapping[str, Note] = field(default_factory=dict)  # the figures that could not be drawn

    @property
    def treatments(self) -> list[str]:
        effects = self.fit.tables["effects"].columns
        return list(dict.fromkeys([*effects["treatment"], *effects["versus"]]))

    @property
    def findings(self) -> tuple[str, ...]:
        """With the effective sample size, where the patients were weighted."""
        if "weights" not in self.fit.tables:
            return self.fit.findings
        whole = self.fit.tables["sizes"].rows()[-1]
        size = (
            f"The effective sample size is {whole['effective_size']:,.0f}, of {counted(whole['patients'], 'patient')}."
        )
        return (*self.fit.findings, size)

    @property
    def labels(self) -> list[str]:
        """Those that its figures may show."""
        named = ("treatment", "versus", "covariate", "study")
        return [label for table in self.fit.tables.values() for name in named for label in table.columns.get(name, ())]

    @property
    def warnings(self) -> Notes:
        """Apart from those about convergence."""
        faults = (
            Caution("part_missing", f'The part "{part}" is missing. {why}')
            for part, why in self.omitted.items()
            if why.code == FAULT
        )
        return (*faults, *self.notes, *(one for one in without_failures(self.fit.notes) if isinstance(one, Caution)))


@dataclass(frozen=True, eq=False)
class Adjustments:
    each: Sequence[NamedAdjustment] = ()
    omitted: Mapping[str, Note] = field(default_factory=dict)  # why each that could not be fitted is missing
    notes: Notes = ()  # of the report as a whole

    @property
    def joining(self) -> list[Adjustment]:
        return [one.fit for one in self.each if one.joins]

    @property
    def unconverged(self) -> list[Note]:
        return [reworded(note, f"{one.heading}: {note}") for one in self.each for note in failures(one.fit.notes)[:1]]

    @property
    def missing(self) -> Notes:
        return tuple(
            Caution("part_missing", f'The adjustment "{name}" is missing. {why.statement}').advising(why.advice)
            for name, why in self.omitted.items()
        )

    @property
    def warnings(self) -> Notes:
        """Each once, after the names of those that have it unless they all do."""
        return (*self.missing, *self.notes, *once_each({one.heading: one.warnings for one in self.each}).values())

    @property
    def failed(self) -> list[str]:
        """The parts that are missing through no fault of the input."""
        every = (self.omitted, *(one.omitted for one in self.each))
        return [part for omitted in every for part, why in omitted.items() if why.code == FAULT]
