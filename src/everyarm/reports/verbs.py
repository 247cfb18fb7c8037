"""`analyze`, from a spreadsheet to a report; and `report`, of fits that exist."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

from everyarm.analyses.adjust.result import Adjustment
from everyarm.core.errors import refusal
from everyarm.core.hooks import above
from everyarm.core.progress import Callback, task, watching
from everyarm.core.shell import as_typed, command_line
from everyarm.core.spec import checked, with_keywords
from everyarm.core.version import __version__
from everyarm.core.words import in_words
from everyarm.readers.inputs import csv_copies, is_confidential
from everyarm.readers.joining import Input
from everyarm.readers.links import Link
from everyarm.readers.sources import standard_input
from everyarm.render.blocks import Block, Listing, Paragraph
from everyarm.reports.adjusted_changes import with_changes
from everyarm.reports.adjusting import adjust_as_planned, adjustments_given
from everyarm.reports.analysing import analyse_outcomes
from everyarm.reports.gathering import Reportable, gather_outcome
from everyarm.reports.grading import with_grading
from everyarm.reports.held_tables import HeldTables
from everyarm.reports.judging import COPY, Judged, Located, find_judgements
from everyarm.reports.names import require_limits, require_names
from everyarm.reports.reading import reader_of
from everyarm.reports.report import Report
from everyarm.reports.settings import SAVED_INPUT, SETTINGS_FILE, UNNAMED, Settings, pin_key, relative_to
from everyarm.reports.spec import (
    OF_ANALYZE,
    OF_REPORT,
    OF_SETTINGS,
    FolderSpec,
    PreviousSpec,
    SettingsFileSpec,
    without_blanks,
)
from everyarm.reports.tabulating import with_tables
from everyarm.reports.updating import load_previous
from everyarm.reports.writing import Destination


@with_keywords(OF_ANALYZE.values())
def analyze(*sources: Input, progress: Callback | None = None, **options: Any) -> Report:
    """Run every analysis that the data allow, and write the report.

    Each option goes to every fit that takes it.

    Args:
        *sources: Files' paths, pandas, polars or Arrow tables, or what `read` returns. Several are joined.
            A folder, such as a project of `everyarm app`, stands for the settings.toml in it.
        progress: A function to call with the `Progress` of the work. It cancels the work by raising an exception.
        **options

    Returns:
        A `Report`, which prints its findings. Without `out`, nothing is written.

    Example:
        >>> report = ea.analyze("example:antiplatelet", better="lower", estimator="dl", out="report")
        >>> report.outcomes["Outcome"].fits["nma"].model["estimator"]
        'dl'
    """
    given = _flattened(sources)
    if len(given) == 1 and options.get("settings") is None and (in_folder := _settings_in(given[0])):
        given, options = [], options | {"settings": in_folder}
    held = [source for source in given if not isinstance(source, str | PathLike)]
    paths = {"files": [source for source in given if isinstance(source, str | PathLike)]} if given else {}
    if given and options.get("files") is not None:
        raise refusal("the data are given, and so are `files`", "Give them in one place.")
    tables = HeldTables()
    known = checked(tables.named_in(without_blanks(options)) | paths, OF_ANALYZE)
    folder, file = FolderSpec.taking(known), SettingsFileSpec.taking(known).settings
    settings = Settings.joining(file, {name: value for name, value in known.items() if name in OF_SETTINGS})
    previous = PreviousSpec.taking(known).previous
    if settings.has_network:
        settings, located = _with_judgements(settings, file, folder.out, previous)

    copies = {
        f"data-{at}.csv": copy for at, copy in enumerate((one for source in held for one in csv_copies(source)), 1)
    }
    home = Path(folder.out or "")
    stored = settings.with_paths(lambda name: name if name in tables.copies else relative_to(home, name), list(copies))
    is_as_filed = not known.keys() & OF_SETTINGS.keys()
    earlier = previous and load_previous(previous)
    destination = None
    if folder.out is not None:
        destination = _for_settings(
            folder, settings, copies, tables, file, is_as_filed=is_as_filed, is_update=bool(earlier)
        )
    steps = len(settings.outcomes) + (1 if destination else 0)
    with watching(progress), task("Analysing") as show:
        show(0, steps)
        adjusted, outcomes = adjust_as_planned(settings, tables.copies), {}
        if settings.has_network:
            read = reader_of(held, adjusted.joining)
            outcomes = analyse_outcomes(
                settings,
                located,
                read,
                lambda done: show(done, steps),
                earlier,
                is_kept=bool(destination),
                beside=adjusted.each,
                draw_ahead=destination.draw_ahead if destination else None,
            )
        else:
            require_names([], adjusted.each)
        if earlier:
            adjusted = with_changes(adjusted, earlier, has_network=settings.has_network)
        pinned = {name: one.pins for name, one in outcomes.items() if one.pins}
        pinned |= {pin_key(one.heading): one.pins for one in adjusted.each if one.pins}
        made = Report(replace(stored, pinned=pinned), outcomes, adjusted)
        if destination is None:
            return made
        show(steps - 1, steps)
        return destination.write(made)


def _settings_in(source: Input) -> Path | None:
    """If it is a folder that has them."""
    with suppress(OSError):  # from text that could be no path, which is refused when it is read
        if isinstance(source, str | PathLike) and (file := Path(source, SETTINGS_FILE)).is_file():
            return file
    return None


def _with_judgements(settings: Settings, file: str | None, *reports: str | None) -> tuple[Settings, Located]:
    located = find_judgements(settings.given.get("judgements"), file, *reports)
    found = {"judgements": located.table} if located.table else {}
    return replace(settings, given={**settings.given, **found}), located


def _flattened(arguments: Sequence[Any]) -> list[Any]:
    """They may be given one by one, or in a list."""
    return [one for argument in arguments for one in (argument if isinstance(argument, list | tuple) else [argument])]


def _for_settings(
    folder: FolderSpec,
    settings: Settings,
    copies: Mapping[str, bytes],
    tables: HeldTables,
    file: str | None,
    *,
    is_as_filed: bool,
    is_update: bool,
) -> Destination:
    """Data that came from no file are saved with the report, so that its settings can reproduce it.

    A folder's own settings may be run into it again. If the user has edited them, they stay as they are.
    """
    sources = {**copies, **({SAVED_INPUT: standard_input()} if "-" in settings.files else {})}
    mappings = [options.get("column", {}) for options in settings.outcomes.values()]
    confidential = [
        *(name for name, content in sources.items() if any(is_confidential(content, name, one) for one in mappings)),
        *sorted(tables.confidential),
    ]
    sources |= tables.copies
    withheld = {name: Link.to(sources[name]).as_bytes() for name in confidential if not settings.given.get("patients")}
    how = (
        f"This report was made by everyarm {__version__}, with the settings below. The file settings.toml beside it "
        "holds them, with every choice that they leave open and a checksum of the data. This command makes it again:"
    )
    if withheld:
        how = f"The patients' rows are confidential, and must be put in place of {in_words(withheld)}. {how}"
    shown = replace(settings.with_paths(lambda name: Path(name).name, list(copies)), pinned={})
    reproducing: list[Block] = [
        Paragraph(how),
        Listing(
            f"everyarm analyze --settings {SETTINGS_FILE}{' --previous EARLIER' if is_update else ''} --out FOLDER"
        ),
        Listing(shown.as_toml()),
    ]
    own = Path(folder.out or "") / SETTINGS_FILE
    is_own = file is not None and own.exists() and own.samefile(file)
    inputs = [Path(name) for name in (*settings.inputs, None if is_own else file) if name is not None]
    return Destination.with_room(
        folder, sources | withheld, reproducing, inputs, settings="if unedited" if is_own and is_as_filed else "always"
    )


@with_keywords(OF_REPORT.values())
def report(*fits: Reportable, progress: Callback | None = None, **options: Any) -> Report:
    """Write the report of fits that exist, with their checks.

    The first fit of each analysis is the base case, if they share their trials, reference, level and covariates.
    Any other is set beside it as a scenario. Results of `adjust` have a section of their own, and need no other.

    Args:
        *fits: Results of `nma`, `bayes`, `borrow`, `tipping`, `historical`, `extrapolate` or `adjust`, or the same
            from `load`.
        progress: A function to call with the `Progress` of the work. It cancels the work by raising an exception.
        **options

    Returns:
        A `Report`, which prints its findings. Without `out`, nothing is written.

    Example:
        >>> data = ea.example("antiplatelet")
        >>> written = ea.report(ea.nma(data), ea.nma(data, effects="common"), better="lower", out="report")
        >>> list(written.outcomes["Outcome"].scenarios)
        ['Effects: common']
    """
    known = checked(without_blanks(options), OF_REPORT)
    folder = FolderSpec.taking(known)
    own = Settings({name: value for name, value in known.items() if name in OF_SETTINGS})
    results = _flattened(fits)
    others = [one for one in results if not isinstance(one, Adjustment)]
    adjusted = adjustments_given(
        [one for one in results if isinstance(one, Adjustment)], own.given, has_network=bool(others)
    )
    settings, judged, bare = own, Judged(), []
    if others or not results:
        settings, located = _with_judgements(own, None, folder.out)
        bare = [gather_outcome(others, settings.outcomes[UNNAMED])]
        judged = Judged.in_table(located, bare)
    require_names(bare, adjusted.each)
    settings = settings.with_paths(lambda name: COPY + Path(name).suffix)
    with watching(progress), task("Reporting") as show:
        destination = None if folder.out is None else _for_fits(folder, settings, results, judged.table)
        outcomes = {one.name: with_grading(with_tables(require_limits(one)), judged) for one in bare}
        outcomes = judged.finished(outcomes, Path(folder.out or "", COPY), is_kept=destination is not None)
        made = Report(settings, outcomes, adjusted)
        if destination is None:
            return made
        show(1, 2)
        return destination.write(made)


def _for_fits(
    folder: FolderSpec, settings: Settings, fits: Sequence[Reportable], judgements: Path | None
) -> Destination:
    """Each is saved under a name of its own, since the folder may come to hold its only copy."""
    archives = [above("archive")(fit, with_patients=settings.given.get("patients", False)) for fit in fits]
    names = [f"fits/{sha256(archive).hexdigest()[:12]}.everyarm" for archive in archives]
    options = {name: value for name, value in settings.given.items() if name != "figures"}
    line = command_line(["everyarm", "report", *names, *as_typed(options, OF_REPORT), "--out", "FOLDER"])
    how = f"This report was made by everyarm {__version__}, from the fits saved beside it. To make it again, run:"
    copies = {settings.given["judgements"]: judgements.read_bytes()} if judgements else {}
    rerun: list[Block] = [Paragraph(how), Listing(line)]
    if figures := settings.given.get("figures"):
        only_in_python = "Its figures had options that the command does not take. In Python, give `report` these:"
        rerun += [Paragraph(only_in_python), Listing(f"figures={figures!r}")]
    destination = Destination.with_room(folder, copies, rerun)
    return replace(destination, kept=dict(zip(names, archives)))
