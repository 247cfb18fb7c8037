"""The report's page in real browsers, on a phone and on a desk. The data are simulated."""

import json
import os
import re

import numpy as np
import pytest
from browsers import DESK, PHONE, PROGRAMS, is_installed, set_width, start_browser
from helpers import AWKWARD_LABELS, DESIGNS, only_as_svg, simulated
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

import everyarm as ea
from everyarm.render.blocks import Grid
from everyarm.render.html import as_page

LABELS = AWKWARD_LABELS | {"C": "Extended-release combination therapy, 300 mg"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, shared_work):
    folder = tmp_path_factory.mktemp("page")
    kinds = {"Death": ([*DESIGNS, "A", "A", "B"], "binary"), "Pain": (DESIGNS[:6], "continuous")}
    for name, (designs, kind) in kinds.items():
        simulated(1, designs, kind).replace({"treatment": LABELS}).to_csv(folder / f"{name}.csv", index=False)
    outcomes = {name: {"files": folder / f"{name}.csv"} for name in kinds}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("everyarm.plots.saving.rendered", only_as_svg)  # as the page shows them
        assert not ea.analyze(outcomes=outcomes, better="lower", out=folder).failed
    return folder


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request):
    if not is_installed(request.param) and not os.environ.get("CI"):
        pytest.skip(f"{' and '.join(PROGRAMS[request.param])} are not both installed")
    with start_browser(request.param) as started:
        yield started


@pytest.fixture(scope="module", params=[PHONE, DESK])
def width(request, browser):
    set_width(browser, request.param)
    return request.param


@pytest.fixture
def page(browser, width, folder):
    """As it is first shown, though it is loaded again only if a test has left it."""
    if browser.current_url != (address := (folder / "report.html").as_uri()):
        browser.get("about:blank")
        browser.get(address)
    choose(browser, "Placebo")
    browser.execute_script("scrollTo(0, 0)")
    assert browser.execute_script("return innerWidth") == width
    return browser


def until(page, condition):
    return WebDriverWait(page, 10, 0.02).until(lambda _: condition())


def box(element):
    return element.parent.execute_script("return arguments[0].getBoundingClientRect().toJSON()", element)


def region(page, caption):
    """The first that holds a table with this in its caption."""
    return page.find_element(By.XPATH, f'//p[@class="caption"][contains(., "{caption}")]/following-sibling::div[1]')


def rows_of(table):
    script = "return [...arguments[0].querySelectorAll('tbody tr')].map((r) => [...r.cells].map((c) => c.textContent))"
    return table.parent.execute_script(script, table)


def svg_texts(image):
    """Of the figure as it is shown at this width."""
    script = """
        const bytes = Uint8Array.from(atob(arguments[0].currentSrc.split(",")[1]), (one) => one.charCodeAt(0));
        const svg = new DOMParser().parseFromString(new TextDecoder().decode(bytes), "image/svg+xml");
        const scale = arguments[0].width / svg.documentElement.viewBox.baseVal.width;
        return [...svg.querySelectorAll("text")].map((text) =>
            [text.textContent, scale * /([\\d.]+)px/.exec(text.getAttribute("style"))[1]]);"""
    until(image.parent, lambda: image.get_property("complete") and image.get_property("naturalWidth"))
    return image.parent.execute_script(script, image)


def choose(page, reference):
    Select(page.find_element(By.TAG_NAME, "select")).select_by_index(options_of(page).index(reference))


def options_of(page):
    return page.execute_script("return [...document.querySelector('select').options].map((one) => one.textContent)")


def assert_shows(page, folder, reference):
    """In the selector, and in the first outcome's table and figure."""
    assert options_of(page)[page.find_element(By.TAG_NAME, "select").get_property("selectedIndex")] == reference
    league = json.loads((folder / "results.json").read_bytes())["outcomes"]["Death"]["tables"]["nma league"]
    wanted = [row for row in league if row["versus"] == reference]
    part = page.find_element(By.CLASS_NAME, "current")
    rows = rows_of(part)
    assert [row[0] for row in rows] == [f"{row['treatment']} vs {reference}" for row in wanted]
    np.testing.assert_allclose(
        [[float(number) for number in re.findall(r"[\d.]+", row[2])] for row in rows],
        np.exp([[row[part] for part in ("estimate", "lower", "upper")] for row in wanted]),
        atol=0.00501,
    )
    assert {row[2] for row in rows} <= {text for text, _ in svg_texts(part.find_element(By.TAG_NAME, "img"))}


def test_the_page_needs_nothing_else_and_runs_no_label(page):
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert page.execute_script("return document.scripts.length") == 1


def test_every_figure_fits_and_can_be_read(page, width):
    assert page.execute_script("return document.documentElement.scrollWidth") <= width
    images = page.find_elements(By.TAG_NAME, "img")
    assert len(images) > 15
    for image in images:
        assert 0 <= box(image)["left"] < box(image)["right"] <= width
        assert min(size for _, size in svg_texts(image)) >= 6, image.get_attribute("alt")


def test_the_forest_plot_keeps_its_null_and_its_numbers(page):
    texts = dict(svg_texts(page.find_element(By.CSS_SELECTOR, ".current img")))
    assert "1" in texts
    assert [size >= 9 for text, size in texts.items() if " to " in text] == [True] * 3


def test_a_table_says_that_it_scrolls_if_and_only_if_it_does(page, width):
    script = """return [...document.querySelectorAll(".scroll")].map((one) =>
        [one.scrollWidth > one.clientWidth + 1, one.previousElementSibling.offsetHeight > 0, one.tabIndex === 0])"""
    until(page, lambda: all(len(set(states)) == 1 for states in page.execute_script(script)))
    assert any(scrolls for scrolls, *_ in page.execute_script(script)) == (width == PHONE)


def test_the_node_splits_p_is_in_view_or_the_keyboard_reaches_it_beside_the_labels(page, width):
    table = region(page, "Direct and indirect evidence")
    label, p = (table.find_element(By.CSS_SELECTOR, f"tbody tr > :{end}-child") for end in ("first", "last"))
    assert table.find_element(By.CSS_SELECTOR, "thead th:last-child").get_property("textContent") == "p"
    assert (box(p)["right"] <= width) == (width == DESK)
    if width == PHONE:
        page.execute_script("arguments[0].focus()", table)
        keys = webdriver.ActionChains(page)
        until(page, lambda: keys.send_keys(Keys.ARROW_RIGHT).perform() or box(p)["right"] <= box(table)["right"])
    assert box(label)["left"] == pytest.approx(box(table)["left"], abs=1)
    assert box(label)["right"] <= box(p)["left"]


def test_one_selector_moves_the_tables_and_the_figures(page, folder):
    assert len(page.find_elements(By.TAG_NAME, "select")) == 1
    for reference in LABELS.values():
        choose(page, reference)
        assert_shows(page, folder, reference)
        second = page.find_elements(By.CLASS_NAME, "switch")[1]
        lacks_it = reference == LABELS["D"]
        assert rows_of(second)[0][0].endswith(f" vs {'Placebo' if lacks_it else reference}")
        assert second.find_element(By.CLASS_NAME, "lacking").is_displayed() == lacks_it


@pytest.mark.parametrize("by", ["leaving", "reloading", "a link"])
def test_going_back_keeps_the_selector_and_the_rows_together(page, folder, by):
    choose(page, LABELS["B"])
    if by == "leaving":
        page.get((folder / "figures/outcome-1-forest.svg").as_uri())
    elif by == "a link":
        page.find_element(By.CSS_SELECTOR, "nav a").click()
    page.refresh() if by == "reloading" else page.back()
    until(page, lambda: rows_of(page.find_element(By.CLASS_NAME, "current"))[0][0].endswith(LABELS["B"]))
    assert_shows(page, folder, LABELS["B"])


def test_the_contents_reach_each_outcomes_sections(page):
    script = """return [...document.querySelectorAll("nav a")].map((link) =>
        [link.textContent, document.querySelector(link.hash).textContent])"""
    entries = page.execute_script(script)
    assert all(text == heading for text, heading in entries)
    assert [text for text, _ in entries if text.endswith("Ranks")] == ["4.1.3 Ranks", "4.2.3 Ranks"]
    page.find_element(By.LINK_TEXT, "4.2.3 Ranks").click()
    heading = page.find_element(By.XPATH, '//h4[.="4.2.3 Ranks"]')
    until(page, lambda: box(page.find_element(By.CLASS_NAME, "reference"))["bottom"] <= box(heading)["top"] < 100)


def test_the_tipping_points_have_their_tables(page):
    assert len(rows_of(region(page, "By an assumed bias"))) > 10
    assert {row[0] for row in rows_of(region(page, "Without each single-arm study"))} == {"–", "S10", "S11", "S12"}


@pytest.mark.parametrize(
    "ascending",
    [
        [
            "-10.5 (-12.0 to -9.0)",
            "-2.0 (-3.0 to -1.0)",
            "-0.5 (-1.0 to 0.0)",
            "3.0 (1.0 to 5.0)",
            "12.0 (9.0 to 15.0)",
        ],
        ["<0.001", "0.001", "0.020", "1.000"],
        ["-39.2%", "-4.0%", "+6.9%", "+12.0%"],
        ["<0.01", "0.01", "9999.00", ">9999", "∞"],
        ["Trial 2", "Trial 10", "Zinc"],
    ],
    ids=["negative", "p", "change", "ratio", "name"],
)
def test_a_column_sorts_by_its_numbers(browser, width, tmp_path, ascending):
    cells = [*ascending[1::2], *ascending[::2]]
    (tmp_path / "page.html").write_text(as_page("", [Grid("", ("Value",), tuple(zip(cells)), (True,))]), "utf-8")
    browser.get((tmp_path / "page.html").as_uri())
    for wanted in ascending, ascending[::-1]:
        browser.find_element(By.CSS_SELECTOR, "th button").click()
        assert [cell for [cell] in rows_of(browser.find_element(By.TAG_NAME, "table"))] == wanted
