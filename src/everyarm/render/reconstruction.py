"""A reconstruction as a page shows it."""

from collections.abc import Sequence
from typing import Any

from everyarm.analyses.reconstruct.result import Reconstruction
from everyarm.analyses.reconstruct.verb import reconstruct
from everyarm.plots.style import FigureFormat, rendered
from everyarm.readers.curves.reading import Sources
from everyarm.render.blocks import Block, Picture
from everyarm.render.summary import describe

GUIDE = (
    "The lines are the reconstructed patients' Kaplan-Meier curves, and should run through the points that were read."
)


def reconstructed_and_shown(
    points: Sources,
    at_risk: Sources | None = None,
    totals: Sources | None = None,
    *,
    formats: Sequence[FigureFormat] = ("svg",),
    **options: Any,
) -> tuple[Reconstruction, list[Block]]:
    """What `reconstruct` gives, and its blocks: the misses, the notes and a picture for each study."""
    result = reconstruct(points, at_risk, totals, **options)
    blocks = list(describe(result))
    for at, study in enumerate(result.studies or [""], 1):
        figure = result.plot(study or ())
        title = f"Reconstructed curves of {study}" if study else "Reconstructed curves"
        files: dict[str, bytes] = {kind: rendered(figure, kind) for kind in formats}
        inches = figure.get_figwidth(), figure.get_figheight()
        blocks.append(Picture(title, f"reconstruction-{at}", inches, files, GUIDE if at == 1 else ""))
    return result, blocks
