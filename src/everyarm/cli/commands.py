"""The subcommands. Each takes the options of its verb, and says here only what it adds."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import click

import everyarm as ea
from everyarm.cli.building import Command, Commands
from everyarm.cli.spec import (
    AppSpec,
    CompareSpec,
    CsvSpec,
    ExportSpec,
    JsonSpec,
    LikeSpec,
    PlotsSpec,
    SaveSpec,
    ShowSpec,
)
from everyarm.core.errors import refusal
from everyarm.core.spec import Option, options_of
from everyarm.results.spec import (
    CertaintySpec,
    DrawsSpec,
    InterpretationSpec,
    JudgementsSpec,
    OrderSpec,
    PredictionSpec,
    RankingSpec,
    ThresholdSpec,
)


def _of(verb: Callable[..., Any], *more: type) -> dict[str, Option]:
    return {**vars(verb)["options"], **options_of(*more)}


def _of_reports(options: Mapping[str, Option]) -> dict[str, Option]:
    """Tables of tables come from a settings file."""
    return {
        name: one
        for name, one in {**options, **options_of(JsonSpec)}.items()
        if name not in ("files", "outcomes", "scenarios", "adjustments", "figures")
    }


def _fitting(verb: Callable[..., Any], *more: type) -> Command:
    from everyarm.cli.fitting import fit_and_print

    return Command(_of(verb, *more), partial(fit_and_print, verb))


def app() -> Command:
    """Do it all in your browser. Nothing leaves this computer.

    FILE is CSV, text, a workbook, example:NAME or a settings file. FOLDER is a project to go on with, or a report's.
    """

    def run(arguments: tuple[str, ...], given: dict[str, Any]) -> int:
        from everyarm.app.server import serve

        if len(arguments) > 1:
            raise refusal("the app opens one file or folder", "Name one, and add any other in the browser.")
        spec = AppSpec(**given)
        serve(next(iter(arguments), None), spec.project, spec.port, opens_browser=not spec.no_browser)
        return 0

    return Command(options_of(AppSpec), run, "[FILE or FOLDER]")


def analyze() -> Command:
    """Run every analysis that the data allow, and write a report into --out.

    FILE is CSV, text or a workbook; - for standard input; or example:NAME. The settings may name it instead.
    A folder, such as a project of `everyarm app`, stands for the settings.toml in it.
    """
    from everyarm.cli.reporting import print_report
    from everyarm.reports.spec import OF_ANALYZE

    def of_files(*files: str, **options: Any) -> Any:
        return ea.analyze(*files, **options)  # which is loaded only now, while a second process starts

    return Command(_of_reports(OF_ANALYZE), partial(print_report, of_files), "[FILE]...")


def check() -> Command:
    """Say how a file was read, what it holds, and what looks wrong in it.

    FILE is CSV, text or a workbook; - for standard input; or example:NAME. Several are joined.
    """
    from everyarm.cli.inspecting import check_data

    return Command(_of(ea.read, CsvSpec, PlotsSpec, JsonSpec), check_data)


def nma() -> Command:
    """Frequentist network meta-analysis of the randomised trials.

    FILE is CSV, text or a workbook; - for standard input; or example:NAME. Several are joined.
    """
    return _fitting(
        ea.nma, InterpretationSpec, CertaintySpec, JudgementsSpec, ThresholdSpec, OrderSpec, CompareSpec, ShowSpec
    )


def bayes() -> Command:
    """Bayesian network meta-analysis of the randomised trials.

    FILE is CSV, text or a workbook; - for standard input; or example:NAME. Several are joined.
    """
    return _fitting(
        ea.bayes,
        InterpretationSpec,
        CertaintySpec,
        JudgementsSpec,
        ThresholdSpec,
        ExportSpec,
        DrawsSpec,
        PredictionSpec,
        ShowSpec,
    )


def borrow() -> Command:
    """Combine trials with single-arm studies, beside the result of the trials alone.

    FILE is CSV, text or a workbook; - for standard input; or example:NAME. Several are joined.
    """
    return _fitting(
        ea.borrow, InterpretationSpec, CertaintySpec, JudgementsSpec, RankingSpec, ExportSpec, DrawsSpec, ShowSpec
    )


def tipping() -> Command:
    """Find how much weight, bias or omission of single-arm studies changes a conclusion.

    FILE is CSV, text or a workbook; - for standard input; or example:NAME. Several are joined.
    """
    return _fitting(ea.tipping, SaveSpec)


def historical() -> Command:
    """Pool one treatment's single-arm studies, and give a robust prior for a new trial.

    FILE is CSV, text or a workbook; - for standard input; or example:NAME. Several are joined.
    """
    from everyarm.analyses.historical.spec import DesignSpec
    from everyarm.cli.fitting import print_historical

    return Command(_of(ea.historical, DesignSpec, SaveSpec), print_historical)


def reconstruct() -> Command:
    """Turn digitised survival curves into patients' times.

    FILE has the points, as CSV, text or a workbook. The numbers at risk and totals may be further sheets or files.
    """
    from everyarm.cli.reconstructing import CurveFilesSpec, print_reconstruction

    return Command(_of(ea.reconstruct, CurveFilesSpec), print_reconstruction)


def extrapolate() -> Command:
    """Fit survival curves to each arm, and carry them beyond the data for an economic model.

    FILE is CSV, text or a workbook; - for standard input; or example:NAME. Several are joined.
    """
    from everyarm.cli.extrapolating import SheetsSpec, print_extrapolation

    return Command(_of(ea.extrapolate, SheetsSpec), print_extrapolation)


def adjust() -> Command:
    """Compare your patients with published studies, allowing for how they differ: MAIC, STC or ML-NMR.

    PATIENTS has a row for each patient, and SUMMARIES one for each published arm. One workbook may hold both. For a
    time to an event, TIMES has the published arms' reconstructed patients or digitised curves. ML-NMR needs no
    SUMMARIES if every study has patients.
    """
    from everyarm.cli.adjusting import ExtrasSpec, print_adjustment

    return Command(_of(ea.adjust, ExtrasSpec), print_adjustment, "PATIENTS [SUMMARIES] [TIMES]...")


def report() -> Command:
    """Write a report of saved fits into --out.

    FIT is a file that --save wrote.
    """
    from everyarm.cli.reporting import print_report
    from everyarm.reports.spec import OF_REPORT

    def of_files(*files: str, **options: Any) -> Any:
        return ea.report(*map(ea.load, files), **options)

    return Command(_of_reports(OF_REPORT), partial(print_report, of_files), "FIT...")


def simulate() -> Command:
    """Measure each borrowing method's coverage and gain, on simulated data."""
    from everyarm.cli.reporting import print_simulation
    from everyarm.simulation.spec import SimulationSpec

    return Command({**options_of(SimulationSpec, LikeSpec), **_of(ea.simulate, JsonSpec)}, print_simulation, None)


def example() -> Command:
    """List the bundled data sets, or write one out as CSV."""
    from everyarm.cli.inspecting import show_example

    return Command(options_of(CsvSpec), show_example, "[NAME]")


everyarm = Commands(
    [
        app,
        analyze,
        check,
        nma,
        bayes,
        borrow,
        tipping,
        historical,
        reconstruct,
        extrapolate,
        adjust,
        report,
        simulate,
        example,
    ],
    help="Evidence synthesis from multi-arm trials and single-arm studies.\n\n"
    "Exit status: 0 done, 2 input refused, 3 not converged.",
    context_settings={"max_content_width": 110},
)
click.version_option(ea.__version__, message="everyarm %(version)s", help="Print the version.")(everyarm)
