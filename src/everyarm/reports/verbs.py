"""`analyze`, from a spreadsheet to a report; and `report`, of fits that exist."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

from everyarm.core.errors import refusal
from everyarm.core.hooks import above
from everyarm.core.progress import Callback, task, watching
from everyarm.core.spec import Options, checked, with_keywords
from everyarm.core.version import __version__
from everyarm.data.dataset import Data
from everyarm.readers.inputs import as_data, csv_copies
from everyarm.readers.joining import Input
from everyarm.readers.sources import standard_input
from everyarm.readers.spec import ReadSpec
from everyarm.render.blocks import Listing, Paragraph
from everyarm.reports.fitting import fit_outcome
from everyarm.reports.gathering import Reportable, gather_outcome
from everyarm.reports.outcome import NETWORKS
from everyarm.reports.report import Report
from everyarm.reports.settings import SAVED_INPUT, Settings, relative_to
from everyarm.reports.spec import OF_ANALYZE, OF_REPORT, OF_SETTINGS, FolderSpec, SettingsFileSpec, without_blanks
from everyarm.reports.tabulating import with_tables
from everyarm.reports.writing import Destination


@with_keywords(OF_ANALYZE.values())
def analyze(*sources: Input, progress: Callback | None = None, **options: Any) -> Report:
    """Run every analysis that the data allow, and write the report.

    Each option goes to every fit that takes it.

    Args:
        *sources: Files' paths, pandas, polars or Arrow tables, or what `read` returns. Several are joined.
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
    held = [source for source in given if not isinstance(source, str | PathLike)]
    paths = {"files": [source for source in given if isinstance(source, str | PathLike)]} if given else {}
    if given and options.get("files") is not None:
        raise refusal("the data are given, and so are `files`", "Give them in one place.")
    known = checked(without_blanks(options) | paths, OF_ANALYZE)
    folder, file = FolderSpec.taking(known), SettingsFileSpec.taking(known).settings
    settings = Settings.joining(file, {name: value for name, value in known.items() if name in OF_SETTINGS})

    copies = {
        f"data-{at}.csv": copy for at, copy in enumerate((one for source in held for one in csv_copies(source)), 1)
    }
    stored = settings.with_paths(partial(relative_to, Path(folder.out or "")), list(copies))
    destination = None if folder.out is None else _for_settings(folder, settings, stored, copies, file)
    steps = len(settings.outcomes) + (1 if destination else 0)
    with watching(progress), task("Analysing") as show:
        outcomes = {}
        for done, name in enumerate(settings.outcomes):
            show(done, steps)
            outcomes[name] = with_tables(fit_outcome(name, settings, partial(_read, held)))
        if not any(outcome.fits or outcome.pooled for outcome in outcomes.values()):
            reasons = dict.fromkeys(
                reason
                for outcome in outcomes.values()
                for part, reason in outcome.omitted.items()
                if part in NETWORKS or part.startswith("pooled ")
            )
            raise refusal("nothing could be fitted", " ".join(reasons))
        if destination is None:
            return Report(stored, outcomes)
        show(steps - 1, steps)
        return destination.write(Report(stored, outcomes))


def _flattened(arguments: Sequence[Any]) -> list[Any]:
    """They may be given one by one, or in a list."""
    return [one for argument in arguments for one in (argument if isinstance(argument, list | tuple) else [argument])]


def _read(held: list[Any], options: Options) -> Data:
    if not (sources := [*options.get("files", ()), *held]):
        raise refusal("there are no data to analyse", "Give a file, or `files` in the settings.")
    return as_data(sources, ReadSpec.taking(options))


def _for_settings(
    folder: FolderSpec, settings: Settings, stored: Settings, copies: Mapping[str, bytes], file: str | None
) -> Destination:
    """Data that came from no file are saved with the report, so that its settings can reproduce it."""
    names = [name for own in settings.outcomes.values() for name in own.get("files", ())]
    sources = {"settings.toml": stored.as_toml().encode(), **copies}
    if "-" in names:
        sources[SAVED_INPUT] = standard_input()
    how = (
        f"This report was made by everyarm {__version__}. These settings are beside it, as settings.toml. To make it "
        "again, run: everyarm analyze --settings settings.toml --out FOLDER"
    )
    inputs = [Path(name) for name in (*names, file) if name is not None]
    return Destination.with_room(folder, sources, [Paragraph(how), Listing(stored.as_toml())], inputs)


@with_keywords(OF_REPORT.values())
def report(*fits: Reportable, progress: Callback | None = None, **options: Any) -> Report:
    """Write the report of fits that exist, with their checks.

    The first fit of each analysis is the base case, if they share their trials, reference, level and covariates.
    Any other is set beside it as a scenario.

    Args:
        *fits: Results of `nma`, `bayes`, `borrow`, `tipping` or `historical`, or the same from `load`.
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
    settings = Settings({name: value for name, value in known.items() if name in OF_SETTINGS})
    results = _flattened(fits)
    outcome = gather_outcome(results, settings.outcomes["Outcome"])
    with watching(progress), task("Reporting") as show:
        destination = None if folder.out is None else _for_fits(folder, settings, results)
        made = Report(settings, {outcome.name: with_tables(outcome)})
        if destination is None:
            return made
        show(1, 2)
        return destination.write(made)


def _for_fits(folder: FolderSpec, settings: Settings, fits: Sequence[Reportable]) -> Destination:
    """Each is saved under a name of its own, since the folder may come to hold its only copy."""
    archives = [above("archive")(fit) for fit in fits]
    names = [f"fits/{sha256(archive).hexdigest()[:12]}.everyarm" for archive in archives]
    line = ["everyarm", "report", *names]
    for name, value in settings.given.items():
        line += [f"--{name.replace('_', '-')}", ",".join(map(str, value)) if isinstance(value, tuple) else str(value)]
    how = f"This report was made by everyarm {__version__}, from the fits saved beside it. To make it again, run:"
    destination = Destination.with_room(folder, {}, [Paragraph(how), Listing(shlex.join([*line, "--out", "FOLDER"]))])
    return replace(destination, kept=dict(zip(names, archives)))
