"""A figure or a page of a forest plot as files, in whichever process is free to make them."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from everyarm.plots.fonts import add_fallback_fonts, without_font_warnings
from everyarm.plots.forest_layout import Layout
from everyarm.plots.forest_page import draw_page
from everyarm.plots.rendering import rendered
from everyarm.plots.style import FigureFormat, styled


@styled
def files_of(page: Figure | Layout, formats: Sequence[FigureFormat]) -> dict[str, bytes]:
    """By format."""
    with without_font_warnings():
        figure = draw_page(page) if isinstance(page, Layout) else page
        add_fallback_fonts(figure)  # which a new process has yet to look for
    return {kind: rendered(figure, kind) for kind in formats}
