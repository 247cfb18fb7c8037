"""What `everyarm extrapolate` adds to its verb: further tables, and files for a spreadsheet."""

from collections.abc import Sequence
from functools import partial

import everyarm as ea
from everyarm.analyses.extrapolate.result import Extrapolation
from everyarm.analyses.extrapolate.spec import CyclesSpec
from everyarm.cli.fitting import fit_and_print
from everyarm.cli.spec import SaveSpec
from everyarm.core.errors import refusal
from everyarm.core.kinds import Choices, Numbers, Place
from everyarm.core.spec import Options, option
from everyarm.core.tables import Table


class SheetsSpec(SaveSpec, CyclesSpec):
    times: float | tuple[float, ...] | None = option(
        None, "Print survival, hazards and hazard ratios at these times.", Numbers("TIME,TIME"), group="Output"
    )
    show: tuple[str, ...] = option(
        (),
        "Print a further table: every family's fit to each arm, or its parameters.",
        Choices(metavar="TABLE", choices=("fits", "parameters")),
        group="Output",
    )
    save_draws: str | None = option(
        None,
        "Write draws of survival at each `cycle` for an economic model, to a new .csv or .xlsx file.",
        Place("FILE"),
        group="Output",
    )
    save_parameters: str | None = option(
        None,
        "Write each curve's parameters, covariance, Cholesky factor and formula to a new .csv or .xlsx file.",
        Place("FILE"),
        group="Output",
    )


def _export_and_tabulate(spec: SheetsSpec, result: Extrapolation) -> dict[str, Table]:
    tables = {name: result.table(name) for name in spec.show}
    if spec.times is not None:
        names = "survival", "hazard", *(["hazard_ratios"] if result.model.has_comparisons else [])
        tables |= {name: result.table(name, spec.times) for name in names}
    if spec.save_draws:
        result.save_draws(spec.save_draws, cycle=spec.cycle, runs=spec.runs)
    if spec.save_parameters:
        result.save_parameters(spec.save_parameters)
    return tables


def print_extrapolation(files: Sequence[str], given: Options) -> int:
    spec = SheetsSpec.taking(given)
    if (spec.cycle is None) != (spec.save_draws is None):
        raise refusal("`save_draws` and `cycle` need each other", "Give both, or neither.")
    return fit_and_print(ea.extrapolate, files, given, partial(_export_and_tabulate, spec))
