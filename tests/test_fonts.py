"""Labels in scripts that matplotlib's own font lacks."""

import io
import warnings
from contextlib import suppress

import docx
import pytest
from helpers import simulated
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

import everyarm as ea
from everyarm.plots import fonts
from everyarm.plots.labels import inches, literal

LABELS = {"A": "安慰剂", "B": "アスピリン", "C": "아스피린", "D": "阿司匹林联合双嘧达莫缓释胶囊每日两次口服" * 2}
ARMS = simulated().replace({"treatment": LABELS})


def forget_fonts():
    fonts._installed_fonts.cache_clear()
    fonts._fallbacks.cache_clear()


@pytest.fixture
def with_a_font():
    """Asks the fonts themselves, so that a fault in the fallback cannot skip its own tests."""
    installed = [file for file in font_manager.findSystemFonts() if "LastResort" not in file]
    found = set()
    for file in installed:
        with suppress(RuntimeError):
            found |= {letter for letter in "剂ア아" if FT2Font(file).get_char_index(ord(letter))}
    if len(found) < 3:
        pytest.skip("No font for Chinese, Japanese and Korean is installed")


@pytest.fixture
def known_only_to_the_system(monkeypatch):
    """As when a font is installed after matplotlib has made its list."""
    own = [font for font in font_manager.fontManager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", own)
    forget_fonts()
    yield
    forget_fonts()


@pytest.fixture
def without_a_font(known_only_to_the_system, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)


@pytest.mark.usefixtures("with_a_font", "known_only_to_the_system")
@pytest.mark.parametrize("kind", ["png", "pdf"])
def test_the_users_own_savefig_draws_every_letter(kind, caplog):
    with warnings.catch_warnings(action="error", category=UserWarning):  # matplotlib warns of each box
        fit = ea.nma(ea.read(ARMS))
        for figure in fit.data.plot_network(), fit.plot_studies("lower"), fit.plot_league(), fit.plot_ranks("lower"):
            figure.savefig(io.BytesIO(), format=kind)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


@pytest.mark.usefixtures("with_a_font")
def test_the_widest_label_is_measured_in_its_own_font():
    assert inches(["剂" * 10, *("i" * length for length in range(11, 30))], 9) == pytest.approx(10 * 9 / 72, rel=0.03)


def test_wide_characters_wrap_at_half_as_many():
    assert literal("一二三四五六七八九十", 8).split("\n") == ["一二三四", "五六七八", "九十"]
    assert literal("3. 一二三四五 daily", 8).split("\n") == ["3. 一二", "三四五", "daily"]


def test_labels_that_the_usual_font_has_need_no_search(monkeypatch):
    monkeypatch.setattr(fonts, "_installed_fonts", lambda: pytest.fail("fonts were searched"))
    figure = ea.nma(ea.read(simulated().replace({"treatment": {"B": "Café ≥ 5 µg", "C": "Плацебо"}}))).plot_forest()
    assert {tuple(text.get_fontfamily()) for text in figure.findobj(Text)} == {("sans-serif",)}


@pytest.mark.usefixtures("without_a_font")
def test_a_plot_says_when_no_font_has_its_letters():
    with pytest.warns(UserWarning, match="No installed font has .* Install a font"):
        ea.read(ARMS).plot_network()


@pytest.mark.usefixtures("without_a_font")
def test_a_report_says_so_once(tmp_path):
    with warnings.catch_warnings(action="error", category=UserWarning):
        report = ea.analyze(simulated(designs=["AB"] * 2).replace({"treatment": LABELS}), out=tmp_path)
    assert not report.failed
    assert repr(report).count("No installed font") == 1
    assert sum("No installed font" in one.text for one in docx.Document(tmp_path / "report.docx").paragraphs) == 1
