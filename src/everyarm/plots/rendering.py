"""A figure as the bytes of a file. It is laid out once, and then drawn once for each format."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase, GraphicsContextBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Affine2D
from PIL import Image

from everyarm.plots.lettering import Lettering
from everyarm.plots.style import POINTS, FigureFormat, styled

DOTS_ACROSS = 1200  # of a PNG, which is over 300 an inch at 85 mm
MOST_DOTS = 6000
COMPRESSION = 3  # zlib's usual level saves 2% more, in a third more time


class _Svg(RendererSVG):
    def __init__(self, width: float, height: float, text: io.StringIO, image_dpi: float) -> None:
        super().__init__(width, height, text, image_dpi=image_dpi, metadata={"Date": None})
        self._lettering = Lettering()

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        return super().get_text_width_height_descent(s, prop, ismath) if ismath else self._lettering.extent(s, prop)


class _Pixels(RendererAgg):
    def __init__(self, width: int, height: int, dpi: float) -> None:
        super().__init__(width, height, dpi)
        self._lettering = Lettering()

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        if ismath:
            return super().get_text_width_height_descent(s, prop, ismath)
        width, height, descent = map(self.points_to_pixels, self._lettering.extent(s, prop))
        return width, height, descent

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        if ismath or (face := self._lettering.face(s, prop)) is None:
            super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
            return
        gc.set_linewidth(0)
        gc.set_snap(False)
        place = Affine2D().scale(self.points_to_pixels(prop.get_size_in_points()))
        place.rotate_deg(angle).translate(x, round(self.height - y))  # a baseline between two rows would be blurred
        self.draw_path(gc, face.outline(s), place, gc.get_rgb())


class _Canvas(FigureCanvasBase):
    """From which the layout takes its renderer."""

    def __init__(self, figure: Figure, renderer: Any) -> None:
        super().__init__(figure)
        self._renderer = renderer

    def get_renderer(self) -> Any:
        return self._renderer


@contextmanager
def _restored(figure: Figure) -> Iterator[None]:
    canvas, dpi = figure.canvas, figure.dpi
    try:
        yield
    finally:
        figure.set_canvas(canvas)
        figure.dpi = dpi


def _draw(figure: Figure, renderer: Any, dpi: float) -> None:
    """`savefig` would first draw it in vain, to lay it out."""
    with _restored(figure):
        _Canvas(figure, renderer)
        figure.dpi = dpi
        figure.draw(renderer)


def _spare_measuring(axes: Axes) -> None:
    """Matplotlib would place the ticks again for each spine, and measure them to place a label that is blank."""
    axes.spines[:].set_in_layout(False)
    for axis in axes.xaxis, axes.yaxis:
        if not axis.get_label_text():
            axis.set_label_coords(0.5, 0.5)


def _dpi(figure: Figure) -> float:
    return min(DOTS_ACROSS / figure.get_figwidth(), MOST_DOTS / max(figure.get_size_inches()))


def _as_svg(figure: Figure) -> bytes:
    text, (width, height), dpi = io.StringIO(), figure.get_size_inches(), _dpi(figure)
    with _restored(figure):
        figure.dpi = POINTS
        vectors = _Svg(width * POINTS, height * POINTS, text, dpi)
        _draw(figure, MixedModeRenderer(figure, width, height, dpi, vectors), POINTS)
        vectors.finalize()
    return text.getvalue().encode()


def _as_png(figure: Figure) -> bytes:
    buffer, dpi = io.BytesIO(), _dpi(figure)
    width, height = (round(inches * dpi) for inches in figure.get_size_inches())
    _draw(figure, pixels := _Pixels(width, height, dpi), dpi)
    image = Image.frombuffer("RGBA", (width, height), pixels.buffer_rgba()).convert("RGB")
    image.save(buffer, "png", dpi=(dpi, dpi), compress_level=COMPRESSION)
    return buffer.getvalue()


def _as_pdf(figure: Figure) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format="pdf", dpi=_dpi(figure), metadata={"CreationDate": None})
    return buffer.getvalue()


@styled
def rendered(figure: Figure, kind: FigureFormat) -> bytes:
    """The same figure always gives the same bytes."""
    for axes in figure.axes:
        _spare_measuring(axes)
    content = {"svg": _as_svg, "png": _as_png, "pdf": _as_pdf}[kind](figure)
    figure.set_layout_engine("none")  # it is laid out now
    return content
