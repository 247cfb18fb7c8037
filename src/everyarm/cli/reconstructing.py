"""The command `reconstruct`, which writes patients and a plot."""

from collections.abc import Sequence
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import everyarm as ea
from everyarm.cli.fitting import fit_and_print
from everyarm.cli.spec import SaveSpec
from everyarm.core.errors import refusal
from everyarm.core.files import write_new
from everyarm.core.kinds import Place, Places
from everyarm.core.spec import Options, option


class CurveFilesSpec(SaveSpec):
    at_risk: tuple[str, ...] = option(
        (), "A file of the numbers at risk that are printed under the figure.", Places("FILE"), group="Input"
    )
    totals: tuple[str, ...] = option(
        (), "A file of each arm's total events, and perhaps its size.", Places("FILE"), group="Input"
    )
    out: str | None = option(
        None, "Write the patients to this new CSV file, which the other commands read.", Place("FILE"), group="Output"
    )
    plot: str | None = option(
        None, "Draw the curves over the points, in this new .png, .svg or .pdf file.", Place("FILE"), group="Output"
    )


def print_reconstruction(files: Sequence[str], given: Options) -> int:
    spec = CurveFilesSpec.taking(given)

    @wraps(ea.reconstruct)
    def reconstruct_and_write(points: Sequence[str], **options: Any) -> ea.Reconstruction:
        result = ea.reconstruct(points, spec.at_risk, spec.totals, **options)
        written = {Path(spec.out): result.csv()} if spec.out else {}
        write_new(written | ({Path(spec.plot): _drawn(result, Path(spec.plot))} if spec.plot else {}))
        return result

    return fit_and_print(reconstruct_and_write, files, given)


def _drawn(result: ea.Reconstruction, path: Path) -> bytes:
    from everyarm.plots.rendering import rendered
    from everyarm.plots.style import FigureFormat

    for kind in get_args(FigureFormat):
        if path.suffix.lower() == f".{kind}":
            return rendered(result.plot(), kind)
    raise refusal(f'"{path}" is not a kind of picture that can be drawn', "End its name with .png, .svg or .pdf.")
