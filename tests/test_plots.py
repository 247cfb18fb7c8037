"""Every plot as a journal would have it, and what the forest plots mean. The data are simulated."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from helpers import contrasts, points_of, refused, simulated, trials, words_of
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.text import Text

import everyarm as ea
from everyarm.core.formats import Digits
from everyarm.plots.labels import literal, shortened

pytestmark = pytest.mark.usefixtures("shared_work")
LONG_NAME = "Extended-release intravenous combination therapy, weight-adjusted {}"
OF_TRIALS = ["network", "arms", "forest", "studies", "league", "ranks", "contributions", "funnel", "deviance", "traces"]
OF_BIAS = ["traffic_lights", "bias_summary", "bias_contributions"]
EVERY = [*OF_TRIALS, *OF_BIAS, "thresholds", "node_split", "methods", "tipping", "design"]


@cache
def plots_of(count=4, name="Drug {}"):
    """By name. Treatment 0 is the reference."""
    letters = [chr(65 + at) for at in range(count)]
    designs = [f"A{letter}" for letter in letters[1:]] * 2 + ["".join(letters[:3])]
    names = {"treatment": {letter: name.format(at) for at, letter in enumerate(letters)}}
    arms = simulated(designs=[*designs, "A", "B"], kind="continuous").replace(names)
    invented = {f"rob: {name.format(at)}": 1 + arms.study.str[1:].astype(int) % (at + 1) for at in range(3)}
    data = ea.read(arms.assign(**invented))
    fit, posterior = (analysis(data, reference=name.format(0)) for analysis in (ea.nma, ea.bayes))
    with_single_arms = {"data": data, "reference": name.format(0), "draws": 500}
    methods = cache(partial(ea.borrow, method="all", **with_single_arms))
    tipping = cache(partial(ea.tipping, **with_single_arms))
    prior = cache(partial(ea.historical, simulated(designs="AAAA").replace(names)))
    return {
        "network": data.plot_network,
        "arms": data.plot_arms,
        "traffic_lights": data.plot_traffic_lights,
        "bias_summary": data.plot_bias_summary,
        "bias_contributions": fit.plot_bias_contributions,
        "thresholds": partial(fit.plot_thresholds, "lower"),
        "forest": partial(fit.plot_forest, "lower"),
        "studies": partial(fit.plot_studies, "higher"),
        "league": fit.plot_league,
        "ranks": partial(fit.plot_ranks, "lower"),
        "contributions": fit.plot_contributions,
        "funnel": fit.plot_funnel,
        "deviance": posterior.plot_deviance,
        "traces": posterior.plot_traces,
        "node_split": partial(fit.plot_node_split, "lower"),
        "methods": lambda **options: methods().plot("lower", **options),
        "tipping": lambda **options: tipping().plot(**options),
        "design": lambda **options: prior().plot_design(n=(20, 40), difference=0.2, **options),
    }


def drawn_boxes(figure):
    drawn = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, renderer: drawn.append(text))
        (canvas := FigureCanvasAgg(figure)).draw()
    shown = [text for text in dict.fromkeys(drawn) if text.get_visible() and text.get_text().strip()]
    return [(text, text.get_window_extent(canvas.get_renderer())) for text in shown]


def texts_of(figure):
    return [words_of(text) for text in figure.findobj(Text)]


def assert_legible(figure):
    boxes = drawn_boxes(figure)
    assert not [text for text, box in boxes if not all(figure.bbox.padded(1).contains(*at) for at in box.corners())]
    upright = [(text.get_text(), box.padded(-0.5)) for text, box in boxes if text.get_rotation() % 90 == 0]
    left, bottom, right, top = np.array([box.extents for _, box in upright]).T
    reaches = (left[:, None] <= right) & (bottom[:, None] <= top)
    assert not [(upright[a][0], upright[b][0]) for a, b in np.argwhere(np.triu(reaches & reaches.T, 1))]
    assert min(text.get_size() for text, _ in boxes) >= 6


@pytest.mark.parametrize("size", [None, 85])
@pytest.mark.parametrize("count", [2, 5, 12, 40])
def test_no_text_overlaps_or_is_cut_off_or_too_small(count, size, subtests):
    for name in EVERY if count == 5 else OF_TRIALS:
        with subtests.test(name):
            figure = plots_of(count, LONG_NAME)[name](size=size)
            assert_legible(figure)
            assert size is None or figure.get_figwidth() == pytest.approx(size / 25.4)


@pytest.mark.parametrize("name", EVERY)
def test_every_plot_takes_every_option(name):
    plot = plots_of()[name]
    subject = "Drug 0" if name == "design" else "Drug 1"
    limits = (1.0, 60.0) if name in ("network", "ranks", "contributions", *OF_BIAS) else (-1.25, 12.5)
    figure = plot(
        order=[subject], labels={subject: "Renamed"}, limits=limits, size=(120, 250), decimals=4, title="Mine"
    )
    said = " ".join(texts_of(figure))
    assert figure.get_size_inches() * 25.4 == pytest.approx((120, 250), abs=0.01)
    assert "Mine" in said and subject not in said
    assert "Renamed" in said or name == "deviance"  # which names only outliers
    ranges = [found for axes in figure.axes for found in (axes.get_xlim(), axes.get_ylim())]
    assert name in ("network", "traffic_lights") or limits in [tuple(sorted(found)) for found in ranges]
    assert 'Did you mean "Drug' in refused(plot, labels={"Drg 0": "x"})


@pytest.mark.parametrize("layout", [None, "constrained"])
@pytest.mark.parametrize("name", EVERY)
def test_every_plot_draws_in_the_users_axes_and_leaves_the_others_alone(name, layout):
    figure = Figure(figsize=(13, 12), layout=layout)
    mine, other = figure.subplots(1, 2)
    assert plots_of()[name](ax=mine, title="Mine") is figure
    boxes = [(text, box) for text, box in drawn_boxes(figure) if text not in other.findobj(Text)]
    assert "Mine" in [words_of(text) for text, _ in boxes]
    assert not [text for text, box in boxes if box.overlaps(other.bbox)]
    assert not other.has_data()


def test_a_forest_plot_has_the_order_and_the_decimals_that_are_asked_for():
    fit = ea.nma(contrasts(("B", "Placebo", -2, 0.5), ("C", "Placebo", 1, 0.5), ("D", "Placebo", 3, 0.5)))
    figure = fit.plot_forest(order=["D", "B"], decimals=1)
    assert points_of(figure).tolist() == pytest.approx([3, -2, 1])
    assert [text for text in texts_of(figure) if " to " in text] == [
        "3.0 (2.0 to 4.0)",
        "-2.0 (-3.0 to -1.0)",
        "1.0 (0.0 to 2.0)",
    ]


@pytest.mark.parametrize("limits", [(0.4, 2.5), (0.93, 1.04), (3, 40), (1e-4, 1e5)])
def test_a_narrow_axis_of_ratios_still_has_a_scale(limits):
    figure = ea.nma(simulated()).plot_forest(size=60, limits=limits)
    assert len(figure.axes[0].get_xticks()) >= 2
    assert_legible(figure)


def test_one_wild_estimate_is_clipped_with_an_arrow():
    rows = [(name, "Placebo", effect, 0.2) for name, effect in zip("BCD", (-1, -0.5, 0.5))]
    [axes] = ea.nma(contrasts(*rows, ("E", "Placebo", 300, 140))).plot_forest().axes
    assert -3 < axes.get_xlim()[0] < -1.4 and 0.9 < axes.get_xlim()[1] < 3
    assert [line.get_xdata().tolist() for line in axes.lines if line.get_marker() == ">"] == [[axes.get_xlim()[1]]]
    assert any(text.startswith("300.") for text in texts_of(axes))


def test_the_classic_forest_plot_against_woolfs_formulas():
    cells = np.array([(30, 100, 18, 102), (55, 210, 41, 205), (12, 60, 4, 58)])
    c, m, a, n = cells.T
    effect, weight = np.log(a / (n - a) * (m - c) / c), 1 / (1 / a + 1 / (n - a) + 1 / c + 1 / (m - c))
    pooled, share = np.average(effect, weights=weight), weight / weight.sum()
    figure = ea.nma(trials(*(("B", *row) for row in cells)), effects="common").plot_studies()
    [axes], texts = figure.axes, texts_of(figure)
    assert {"18/102", "30/100", "63/365", "97/370", *(f"{one:.1%}" for one in share)} <= set(texts)
    assert points_of(figure) == pytest.approx(np.exp(effect))
    [squares] = (one.get_sizes() for one in axes.collections if isinstance(one, PathCollection))
    assert squares / squares.sum() == pytest.approx(share)
    [diamond] = axes.patches
    assert np.log(diamond.get_xy()[:3, 0]) == pytest.approx(
        pooled + np.array([-1, 0, 1]) * 1.959964 / weight.sum() ** 0.5
    )
    assert any(f"Q = {(weight * (effect - pooled) ** 2).sum():.2f} on 2 degrees of freedom" in text for text in texts)
    assert not any(word in " ".join(texts).lower() for word in ("network", "direct"))


def test_subgroups_are_pooled_by_themselves_and_compared():
    """With equal variances each subtotal is a mean, and the test is that of the two means' difference."""
    rows = contrasts(*(("B", "Placebo", effect, 0.5) for effect in (1, 1.4, 0, 0.4))).assign(ward=list("xxyy"))
    figure = ea.nma(rows, effects="common").plot_studies(subgroup="ward")
    assert [diamond.get_xy()[1, 0] for diamond in figure.axes[0].patches] == pytest.approx([1.2, 0.2, 0.7])
    assert "Test for differences between subgroups: p = 0.046" in texts_of(figure)


def test_means_are_shown_with_their_sds_and_totals():
    arms = pd.DataFrame({"study": "S", "treatment": ["Placebo", "B"], "mean": [10.5, 9.25], "sd": [2.5, 2.0], "n": 40})
    assert {"9.25 (2.00), 40", "10.50 (2.50), 40"} <= set(texts_of(ea.nma(arms).plot_studies()))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text("abcdefghij", min_size=1, max_size=30), min_size=1, max_size=12), st.integers(6, 60))
def test_a_name_is_never_broken_inside_a_word(words, width):
    assert literal(" ".join(words), width).split() == words


def test_names_that_differ_only_in_the_middle_stay_apart():
    assert len({shortened(f"{'word ' * 30}{dose} mg{' word' * 30}") for dose in range(200)}) == 200


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(-1000, 1000), st.floats(1e-4, 1000)), min_size=1, max_size=6))
def test_a_column_of_intervals_has_one_number_of_decimals(rows):
    middle, half = np.array(rows).T
    columns = middle, middle - half, middle + half
    digits = Digits.of_intervals(*columns)
    numbers = [part.strip("()") for row in zip(*columns) for part in digits.interval(*row).split() if part != "to"]
    assert len({len(number.partition(".")[2]) for number in numbers}) == 1
    assert list(map(float, numbers)) == pytest.approx(
        np.transpose(columns).ravel(), abs=max(np.median(half) / 20, 1e-9)
    )
