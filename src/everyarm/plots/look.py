"""How the user wants a plot to look, and the panels on which it is then drawn."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import FuncFormatter

from everyarm.core.errors import refusal, refuse_any, unknown
from everyarm.core.formats import Digits
from everyarm.core.plot_spec import MILLIMETRES_IN_AN_INCH, PlotSpec
from everyarm.plots.labels import inches, literal, shortened
from everyarm.plots.palette import VERMILION

Named = TypeVar("Named")
SMALL_WIDTH = 5.2  # inches, at which a plot can still be read when it is shrunk to a phone's screen
NARROW_BELOW = 4.6
INCHES_OF_A_LETTER = 0.0085  # for each point of size, with a margin
NOT_CONVERGED: dict[str, Any] = {
    "s": "NOT CONVERGED",
    "size": 16,
    "rotation": 10,
    "color": VERMILION,
    "alpha": 0.6,
    "zorder": 9,
    "ha": "center",
    "va": "center",
}


@dataclass(frozen=True)
class Look:
    spec: PlotSpec = field(default_factory=PlotSpec)
    ax: Axes | None = None
    is_shared: bool = False  # by several plots, each of which has only some of its names

    def __post_init__(self) -> None:
        if self.ax is not None and not isinstance(self.ax, Axes):
            raise refusal(f"`ax` is a {type(self.ax).__name__}", "Give one of matplotlib's axes.")
        if self.ax is not None and self.spec.size:
            raise refusal("`size` is given with `ax`, which has its own", "Leave one out.")

    def require_among(self, *names: Iterable[str]) -> None:
        known = [name for group in names for name in group]
        given = () if self.is_shared else (*self.spec.order, *self.spec.labels)
        refuse_any(unknown("name to order or label called", name, known) for name in given if name not in known)

    def name(self, name: str) -> str:
        return shortened(self.spec.labels.get(name, name))

    def comparison(self, treatment: str, versus: str) -> str:
        return f"{self.name(treatment)} vs {self.name(versus)}"

    def arranged(
        self, items: Iterable[Named], names: Callable[[Named], Collection[str]] = lambda item: [str(item)]
    ) -> list[Named]:
        """Those whose `names` are in the order come first, and the rest stay as they were."""
        places = {name: place for place, name in enumerate(self.spec.order)}
        return sorted(items, key=lambda item: sorted(places.get(name, len(places)) for name in names(item)))

    def digits(self, usual: Digits) -> Digits:
        return usual if self.spec.decimals is None else Digits(self.spec.decimals, usual.is_ratio)

    def limits(self, *, is_ratio: bool = False) -> tuple[float, float] | None:
        if is_ratio and self.spec.limits and self.spec.limits[0] <= 0:
            raise refusal("`limits` must be above zero on an axis of ratios", "Give ratios, and not their logs.")
        return self.spec.limits

    def width(self, usual: float = SMALL_WIDTH) -> float:
        if self.ax is not None:
            return self.ax.bbox.width / self.ax.figure.dpi
        return self.spec.size[0] / MILLIMETRES_IN_AN_INCH if self.spec.size else usual

    def height(self, usual: float) -> float:
        if self.ax is not None:
            return self.ax.bbox.height / self.ax.figure.dpi
        return (
            self.spec.size[1] / MILLIMETRES_IN_AN_INCH if len(self.spec.size or ()) == 2 and self.spec.size else usual
        )

    @property
    def is_narrow(self) -> bool:
        return self.width() < NARROW_BELOW

    @property
    def font(self) -> float:
        """In points."""
        return 7 if self.is_narrow else 8

    def wrapped(self, text: str, width: float, size: float | None = None) -> str:
        """To so many inches."""
        return literal(text, max(int(width / INCHES_OF_A_LETTER / (size or self.font)), 6))

    def round_ticks(self, axes: Axes, which: Literal["x", "y"]) -> None:
        if self.spec.decimals is not None:
            axis, digits = axes.xaxis if which == "x" else axes.yaxis, Digits(self.spec.decimals)
            axis.set_major_formatter(FuncFormatter(lambda value, _: digits.number(value)))

    def panels(self, count: int, columns: int, height: float, extra: float = 0.5, **shared: Any) -> "Panels":
        """`height` is that of each row of them, and `extra` that of all else."""
        if self.ax is not None and count == 1:
            return Panels(self, None, [self.ax], self.width())
        columns, width = min(columns, count), self.width(shared.pop("width", SMALL_WIDTH))
        rows = -(-count // columns)
        holder: Figure | SubFigure
        if self.ax is None:
            extra += lines_of(self.wrapped(self.spec.title or "", width)) * 0.16 if self.spec.title else 0
            holder = Figure(figsize=(width, self.height(rows * height + extra)), layout="constrained")
        elif (place := self.ax.get_subplotspec()) is None:
            raise refusal("this plot has several panels, and `ax` is in no grid", "Give axes that `subplots` made.")
        else:
            self.ax.set_axis_off()
            holder = self.ax.figure.add_subfigure(place)
        grid = holder.subplots(rows, columns, squeeze=False, **shared).ravel()
        for spare in grid[count:]:
            spare.remove()
        return Panels(self, holder, list(grid[:count]), width)


def lines_of(text: str) -> int:
    return text.count("\n") + 1


def figure_of(axes: Axes) -> Figure:
    return cast(Figure, axes.figure.figure)


def mark_not_converged(axes: Axes) -> None:
    axes.text(0.5, 0.5, transform=axes.transAxes, in_layout=False, **NOT_CONVERGED)


@dataclass(frozen=True)
class Panels:
    look: Look
    holder: Figure | SubFigure | None  # None where the one panel is the user's own axes
    axes: list[Axes]
    width: float

    def legend(self, handles: Sequence[Any], labels: Sequence[str], title: str | None = None) -> None:
        if self.holder is None:
            self.axes[0].legend(handles, labels, title=title)
            return
        columns = max(int(self.width / (inches(labels, self.look.font) + 0.55)), 1)
        self.holder.legend(handles, labels, loc="outside lower center", ncols=columns, title=title)

    def finished(self, converged: bool = True) -> Figure:
        if title := self.look.spec.title:
            name = self.axes[0].set_title if self.holder is None else self.holder.suptitle
            name(self.look.wrapped(title, self.width, self.look.font + 2), size=self.look.font + 1, weight="bold")
        for axes in () if converged else self.axes:
            mark_not_converged(axes)
        return figure_of(self.axes[0])
