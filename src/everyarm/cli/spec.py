"""The options that only the command has. In Python, each is a method of the result."""

from everyarm.core.kinds import Labels, Place, Places, Whole
from everyarm.core.spec import Spec, option
from everyarm.results.spec import PatientsSpec


class JsonSpec(Spec):
    json: bool = option(
        False, "Print JSON for a program to read: unrounded, with ratios on the log scale.", group="Output"
    )


class SaveSpec(JsonSpec, PatientsSpec):
    save: str | None = option(
        None,
        "Save the whole result in this new file, for `everyarm report` or for `load` in Python.",
        Place("FILE"),
        group="Output",
    )


class ShowSpec(SaveSpec):
    show: tuple[str, ...] = option(
        (),
        "Print a further table: league, risks, survival, medians, a check such as node-split, or all. "
        "docs/options.md lists the checks.",
        Labels("TABLE"),
        group="Output",
    )


class CompareSpec(Spec):
    compare: tuple[str, ...] = option(
        (),
        "Test this model against the one with a single option changed, as in effects=common.",
        Labels("OPTION=VALUE"),
        group="Output",
    )


class ExportSpec(Spec):
    save_draws: str | None = option(
        None,
        "Write joint draws of the effects and risks for an economic model, to a new .csv or .xlsx file.",
        Place("FILE"),
        group="Output",
    )
    export_jags: str | None = option(
        None,
        "Write the model, its data and starting values to this folder, to check the result in JAGS.",
        Place("DIR"),
        group="Output",
    )


class CsvSpec(Spec):
    out: str | None = option(
        None, "Write the data to this new CSV file, in the standard layout.", Place("FILE"), group="Output"
    )


class PlotsSpec(Spec):
    plots: str | None = option(
        None,
        "For patients' times: draw the Kaplan-Meier curves and the log cumulative hazards in this folder.",
        Place("DIR"),
        group="Output",
    )


class LikeSpec(Spec):
    like: tuple[str, ...] = option(
        (),
        "In place of a scenario, simulate evidence with the designs, sizes and results of your own file.",
        Places("FILE"),
        group="Simulation",
    )


class AppSpec(Spec):
    project: str | None = option(
        None,
        "The folder in which the work is saved. By default, one beside FILE that is named after it, or else "
        "everyarm-project in the current folder.",
        Place("FOLDER"),
        group="Output",
    )
    port: int | None = option(
        None, "The port to listen on. By default, any that is free.", Whole(least=1024, most=65535), group="Output"
    )
    no_browser: bool = option(False, "Print the address of the page, and open no browser.", group="Output")
