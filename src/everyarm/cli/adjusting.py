"""What `everyarm adjust` adds to its verb: further tables, figures, and each patient's weight."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import everyarm as ea
from everyarm.analyses.adjust.pair.fit import MatchedComparison
from everyarm.analyses.adjust.result import PRINTED, Adjustment
from everyarm.cli.fitting import fit_and_print
from everyarm.cli.spec import SaveSpec
from everyarm.core.errors import refusal
from everyarm.core.files import write_new
from everyarm.core.hooks import above
from everyarm.core.kinds import Labels, Place
from everyarm.core.spec import Options, option, with_keywords
from everyarm.core.tables import Table


class ExtrasSpec(SaveSpec):
    show: tuple[str, ...] = option(
        (), "Print a further table, such as parameters, league or conditional; or all.", Labels("TABLE"), group="Output"
    )
    plots: str | None = option(
        None,
        "Draw the result's figures, such as the balance and the weights, in this folder.",
        Place("DIR"),
        group="Output",
    )
    save_weights: str | None = option(
        None,
        "Write each patient's weight in a MAIC to a new .csv or .xlsx file, which is as confidential as their rows.",
        Place("FILE"),
        group="Output",
    )


@with_keywords(vars(ea.adjust)["options"].values())
def _of_files(files: Sequence[str], **options: Any) -> Adjustment:
    patients, *others = files
    return ea.adjust(patients, others[0] if others else patients, others[1:] or None, **options)


def _export_and_tabulate(spec: ExtrasSpec, fit: Adjustment) -> dict[str, Table]:
    names = fit.tables.keys() - {"histogram"} if "all" in spec.show else spec.show
    tables = {name: fit.table(name) for name in sorted(names) if spec.json or name not in PRINTED}
    if spec.save_weights and isinstance(fit, MatchedComparison):
        above("table_file")(fit.weights_table, Path(spec.save_weights))
    if spec.plots:
        from everyarm.plots.adjustment import figures_of
        from everyarm.plots.catalogue import draw
        from everyarm.plots.rendering import rendered

        write_new({Path(spec.plots, f"{name}.png"): rendered(draw(name, fit), "png") for name in figures_of(fit)})
    return {} if spec.json else tables


def print_adjustment(files: Sequence[str], given: Options) -> int:
    spec = ExtrasSpec.taking(given)
    if spec.save_weights and given.get("method", "maic") != "maic":
        raise refusal("only a MAIC has weights to save", "Leave `save_weights` out.")
    return fit_and_print(_of_files, files, given, partial(_export_and_tabulate, spec))
