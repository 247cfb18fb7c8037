"""The quick ways in which a report's figures are saved, beside matplotlib's own. The numbers are invented."""

import io
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextPath
from PIL import Image
from scipy.ndimage import maximum_filter, minimum_filter

from everyarm.core.plot_spec import PlotSpec
from everyarm.plots.forest import Forest, Row, heading, remark
from everyarm.plots.forest_axes import draw_forest
from everyarm.plots.forest_layout import Layout
from everyarm.plots.forest_page import draw_page
from everyarm.plots.lettering import Lettering
from everyarm.plots.look import Look
from everyarm.plots.rendering import rendered
from everyarm.plots.style import styled
from everyarm.plots.ticks import plain_ticks

ROWS = [
    heading("At $5 a dose & <more>"),
    Row("A name that is long enough to need a second line", 0.8, 0.5, 1.3, details=("3/40", "5/41"), weight=0.7),
    Row("Wild", 2.5, 1e-6, 900, series=1, marks=("unanchored",), weight=0.3),
    Row("Beyond", 500, 400, 600, series=2),
    Row("Missing"),
    Row("Banded", 1.5, 1.2, 1.9, band=(0.7, np.inf)),
    Row("Pooled", 0.9, 0.7, 1.2, series=2, kind="diamond"),
    remark("Heterogeneity: τ = 0.2"),
]


def words_in(svg):
    return sorted(text.text for text in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text"))


@pytest.mark.parametrize(("is_ratio", "size"), [(True, None), (False, (90, 150))])
def test_a_reports_forest_plot_is_the_one_that_matplotlib_draws_on_axes(is_ratio, size):
    sides = "One\nEvents", "Other\nEvents"
    forest = Forest(ROWS, "OR", is_ratio, int(is_ratio), ("a", "bb", "c"), ("x", "y"), sides, converged=is_ratio)
    look = Look(PlotSpec(size=size, title="Mine", limits=(0.3, 3) if is_ratio else (-1, 3)))
    page, on_axes = draw_page(Layout.of(forest, look)), draw_forest(forest, look)
    assert words_in(rendered(page, "svg")) == words_in(rendered(on_axes, "svg"))

    ours = np.asarray(Image.open(io.BytesIO(rendered(page, "png"))).convert("L"), dtype=int)
    styled(on_axes.savefig)(buffer := io.BytesIO(), format="png", dpi=ours.shape[1] / on_axes.get_figwidth())
    theirs = np.asarray(Image.open(buffer).convert("L").resize(ours.shape[::-1]), dtype=int)
    near = 1 + 2 * round(2 / 72 * ours.shape[1] / on_axes.get_figwidth())  # two points each way
    for one, other in (ours, theirs), (theirs, ours):
        assert not ((one < minimum_filter(other, near) - 128) | (one > maximum_filter(other, near) + 128)).any()


@pytest.mark.parametrize("weight", ["normal", "bold"])
def test_a_line_of_kept_letters_has_matplotlibs_outline(weight):
    line, font = "AVAST, Type 2: τ² ≤ −0.35 (é)", FontProperties(size=100, weight=weight)
    expected = TextPath((0, 0), line, prop=font).get_extents()
    assert 100 * Lettering().face(line, font).outline(line).get_extents().extents == pytest.approx(
        expected.extents, abs=0.5
    )
    assert Lettering().extent(line, font)[1:] == pytest.approx((expected.height, -expected.y0), abs=0.5)


@pytest.mark.parametrize("line", ["دواء", "e\u0301", "薬"])
def test_a_line_that_needs_shaping_or_another_font_is_left_to_matplotlib(line):
    assert Lettering().face(line, FontProperties()) is None


def test_ticks_have_the_decimals_that_their_step_needs():
    assert list(plain_ticks(-0.3, 0.55, 4).values()) == ["−0.25", "0.00", "0.25", "0.50"]
    assert list(plain_ticks(-1.1e6, 2.4e6, 4).values()) == ["−1000000", "0", "1000000", "2000000"]
