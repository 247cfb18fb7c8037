"""The report as an assessor reads it, in Word. The data are simulated."""

import re
import shutil
import subprocess
from functools import cache

import docx
import numpy as np
import pandas as pd
import pytest
from docx.enum.section import WD_ORIENT
from helpers import effects_of, league_of, simulated

import everyarm as ea
from everyarm.analyses.borrow.methods import METHODS

pytestmark = pytest.mark.usefixtures("shared_work")
NAMES = [
    "Placebo",
    "Adalimumab",
    "Etanercept",
    "Infliximab",
    "Certolizumab pegol",
    "Golimumab",
    "Ixekizumab",
    "Tofacitinib",
]
EIGHT = "AB AB AB AC AC AD AD AE AE AF AF AGH AGH AG ABC BC BD BH CF DE"
PLANS = {
    "eight": (EIGHT, {"focus": "Golimumab", "outcome_name": "Relapse", "scenarios": {"Less": {"exclude": "S0"}}}),
    "two": ("AB AB", {"figures": {"size": 85, "forest": {"title": "Mine", "labels": {"S0": "First"}}, "ranks": {}}}),
    "single arm": ("AB AB AC AC BC D", {"focus": "Infliximab", "reference": "Placebo", "draws": 1000}),
}


@pytest.fixture(scope="module")
def report_of(tmp_path_factory):
    @cache
    def made(name):
        folder, (designs, options) = tmp_path_factory.mktemp("confidential"), PLANS[name]
        arms = simulated(5, designs.split(), n=250).replace({"treatment": dict(zip("ABCDEFGH", NAMES))})
        arms.to_csv(folder / "trials.csv", index=False)
        report = ea.analyze(folder / "trials.csv", better="lower", out=folder / "out", **options)
        assert not report.failed
        return report

    return made


def word_of(report):
    return docx.Document(report.folder / "report.docx")


def styled(document, *styles):
    return [one.text for one in paragraphs_of(document, *styles)]


def paragraphs_of(document, *styles):
    """By the styles' ids, since asking a paragraph for its style searches them all."""
    ids = [document.styles[name].style_id for name in styles]
    return [one for one in document.paragraphs if one._p.style in ids]


def cells_of(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


def prose_of(document):
    listing = document.styles["Listing"].style_id
    paragraphs = [one.text for one in document.paragraphs if one._p.style != listing]
    return "\n".join([*paragraphs, *(cell for table in document.tables for row in cells_of(table) for cell in row)])


def test_it_is_in_the_order_of_prisma_under_the_outcomes_name(report_of):
    document = word_of(report_of("eight"))
    assert styled(document, "Title") == ["Network meta-analysis: Relapse"]
    chapters = styled(document, "Heading 1")
    assert chapters[:6] == ["1 Summary", "2 Evidence", "3 Methods", "4 Results", "5 Checks", "6 References"]
    assert all(title.startswith("Appendix") for title in chapters[6:])
    assert [entry.strip() for entry in styled(document, "toc 1")] == chapters


@pytest.mark.skipif(not (shutil.which("soffice") and shutil.which("pdftotext")), reason="needs LibreOffice and Poppler")
def test_the_body_of_eight_treatments_is_at_most_twelve_pages(report_of, tmp_path):
    profile = f"-env:UserInstallation={tmp_path.as_uri()}"
    line = ["soffice", profile, "--headless", "--convert-to", "pdf", report_of("eight").folder / "report.docx"]
    subprocess.run(line, cwd=tmp_path, check=True, capture_output=True)
    pages = subprocess.check_output(["pdftotext", "report.pdf", "-"], cwd=tmp_path, text=True).split("\f")
    assert 5 < next(at for at, page in enumerate(pages) if page.startswith("Appendix A")) <= 12


@pytest.mark.parametrize("name", PLANS)
def test_it_explains_itself_and_addresses_no_programmer(report_of, name):
    report = report_of(name)
    document = word_of(report)
    prose = prose_of(document)
    assert not re.findall(r"`|\b(?:Give|Set|Use|Try|nan|None)\b|\w_\w|first treatment", prose)
    captions = [one for one in paragraphs_of(document, "Caption") if "continued" not in one.text]
    assert all(len(caption.runs[-1].text.split()) >= 5 for caption in captions)
    [glossary] = [rows for rows in map(cells_of, document.tables) if rows[0][0] == "Short form"]
    body = prose.replace("\n".join(styled(document, "List Bullet")), "")
    spelt_out = {word for short, _ in glossary for word in short.split()} | {"BMJ", "BMC", "MCMC"}
    cited = " ".join(text for text in styled(document, "List Bullet") if re.search(r"\d{4}(;.*)?\.$", text))
    acronyms = set(re.findall(r"\b[A-Z]{2,}[A-Za-z]*\b\*?(?!-)", body)) - set(re.findall(r"[A-Za-z]+", cited))
    assert {one for one in acronyms if one.removesuffix("s") not in spelt_out} <= spelt_out
    for file in "report.html", "results.json":
        assert "confidential" not in (report.folder / file).read_text(encoding="utf-8")
    assert "confidential" not in document.element.xml


@pytest.mark.parametrize("name", PLANS)
def test_every_citation_has_its_reference(report_of, name):
    document = word_of(report_of(name))
    cited = set(re.findall(r"(\w+)(?: et al\.| and \w+) (\d{4})", prose_of(document)))
    listed = styled(document, "List Bullet")
    assert len(cited) > 4
    assert not [one for one in cited if not any(one[0] in text[:20] and f" {one[1]}" in text for text in listed)]


def test_each_method_is_spelt_out_or_has_a_reason_for_its_absence(report_of):
    document = word_of(report_of("single arm"))
    [table] = [rows for rows in map(cells_of, document.tables) if rows[0] == ["Name", "In full", "It assumes"]]
    missing = {method.label for method in METHODS.values()} - {row[0] for row in table}
    assert missing == {"BPbias"}
    assert 'BPbias was not fitted. BPbias cannot tell the effect of "Infliximab" from its bias' in prose_of(document)


def test_the_league_table_has_the_network_below_and_the_direct_trials_above(report_of):
    report = report_of("eight")
    document, fit = word_of(report), report.outcomes["Outcome"].primary
    [(_, *names), *rows] = next(rows for rows in map(cells_of, document.tables) if sorted(rows[0][1:]) == sorted(NAMES))
    assert (names[0], names[-1]) == ("Golimumab", "Placebo")
    assert [section.orientation for section in document.sections].count(WD_ORIENT.LANDSCAPE) == 1
    league, arms = (
        league_of(fit),
        simulated(5, EIGHT.split(), n=250).replace({"treatment": dict(zip("ABCDEFGH", NAMES))}),
    )
    for first, later in zip(*np.triu_indices(8, 1)):
        pair = names[first], names[later]
        shown = [re.findall(r"[\d.]+", rows[at][to + 1]) for at, to in ((later, first), (first, later))]
        own = arms[arms.treatment.isin(pair)].groupby("study").filter(lambda study: len(study) == 2)
        wanted = [
            league.loc[pair],
            effects_of(ea.nma(own, reference=pair[1], likelihood="normal")).iloc[0] if len(own) else None,
        ]
        for numbers, row in zip(shown, wanted):
            expected = [] if row is None else np.exp([row.estimate, row.lower, row.upper])
            assert list(map(float, numbers)) == pytest.approx(expected, abs=0.00501), pair


def test_two_treatments_read_as_a_plain_meta_analysis(report_of):
    report = report_of("two")
    figures = "".join(file.read_text(encoding="utf-8") for file in report.folder.glob("figures/*.svg"))
    words = prose_of(word_of(report)) + " ".join(re.findall(r">([^<]+)</text>", figures))
    assert not re.findall(r"(?i)network|league|indirect|\bdirect|consisten|\branks?\b(?!-)|\bnode|P-score|SUCRA", words)


def test_figures_take_their_options_from_the_settings(report_of):
    report = report_of("two")
    forest = (report.folder / "figures/forest.svg").read_text(encoding="utf-8")
    assert float(re.search(r'width="([\d.]+)pt"', forest)[1]) == pytest.approx(85 / 25.4 * 72, abs=0.01)
    assert ">Mine<" in forest and ">First" in forest
    assert 'no figure called "ranks"' in " ".join(str(report).split())


def test_ready_made_ratios_are_listed_as_they_were_published(tmp_path):
    rows = {"study": ["One", "Two"], "treatment1": ["Drug", "Placebo"], "treatment2": ["Placebo", "Drug"]}
    published = pd.DataFrame({**rows, "HR": [0.8, 2.0], "lower": [0.64, 1.0], "upper": [1.0, 4.0]})
    prose = prose_of(word_of(ea.report(ea.nma(published), out=tmp_path)))
    assert "Drug vs Placebo: HR 0.80 (95% CI 0.64 to 1.00)" in prose
    assert "Drug vs Placebo: HR 0.50 (95% CI 0.25 to 1.00)" in prose
