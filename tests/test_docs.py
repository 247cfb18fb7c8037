"""The manual's code and commands run, its numbers are current, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from helpers import command, command_here
from manual import (
    FIGURES,
    PAGES,
    ROOT,
    SCREENSHOTS,
    examples_in,
    figures_in,
    is_tutorial,
    run_examples,
    unsupported_numbers,
)

import everyarm as ea

TEXTS = {page: page.read_text(encoding="utf-8") for page in [*PAGES, ROOT / "CHANGELOG.md"]}
DRAWN = "README.md", "report.md", "certainty-tutorial.md"  # the other pages' reports are of the same three data sets
IN_NEW_PROCESSES = "README.md", "borrowing.md"  # as a user starts; and for `tipping`, which no other test runs so
SAMPLE = """## Step

```python
print("Odds ratio")
```

<!-- output from "Odds" until "Notes" {} -->
```text
Odds ratio 0.49 (0.37 to 0.66)
```

It is {}.
"""


@pytest.mark.parametrize("page", [page for page in PAGES if examples_in(TEXTS[page])], ids=lambda page: page.name)
@pytest.mark.usefixtures("shared_work", "no_workers")
def test_examples_run_and_print_what_is_quoted(page, tmp_path, monkeypatch, request):
    request.getfixturevalue("blank_pngs" if page.name in DRAWN else "blank_figures")
    monkeypatch.chdir(tmp_path)
    quoted = run_examples(TEXTS[page], command if page.name in IN_NEW_PROCESSES else command_here)
    differences = [difference for quote, printed in quoted for difference in quote.differences(printed)]
    assert not differences, f"If that is right, run: python3 run.py docs --refresh {page.name}"
    assert all(Path(name).exists() for name in figures_in(TEXTS[page]))


def test_numbers_in_the_prose_are_those_of_the_output():
    found = {page.name: unsupported_numbers(TEXTS[page], is_tutorial(page)) for page in PAGES}
    assert {name: numbers for name, numbers in found.items() if numbers} == {}


@pytest.mark.parametrize(
    ("within", "printed", "is_current"),
    [
        ("", "Odds ratio 0.49 (0.37 to 0.66)", True),
        ("", "Odds ratio 0.49 (0.37 to 0.67)", False),
        ("", "Risk ratio 0.49 (0.37 to 0.66)", False),
        ("", "Nothing", False),
        (" within 2% + 0.01", "Odds ratio 0.48 (0.37 to 0.68)", True),
        (" within 2% + 0.01", "Odds ratio 0.49 (0.37 to 0.69)", False),
        (" within 2% + 0.01", "Odds ratio -0.49 (0.37 to 0.66)", False),
    ],
)
def test_stale_output_would_be_caught(within, printed, is_current):
    [example] = examples_in(SAMPLE.replace(" {} -->", f"{within} -->"))
    assert (example.quotes[0].differences(f"Title 7\n{printed}\nNotes 8") == []) == is_current


def test_stale_prose_would_be_caught():
    page = SAMPLE.replace(" {} -->", " -->")
    assert unsupported_numbers(page.format("0.49, about 0.5, or 49% in Trial 6"), is_tutorial=False) == []
    assert unsupported_numbers(page.format("0.48, 0.6 or 50%"), is_tutorial=False) == ["0.48", "0.6", "50%"]


def test_every_figure_is_shown():
    shown = {name for text in TEXTS.values() for name in figures_in(text)}
    assert {path.name for path in FIGURES.iterdir()} == {*shown, *SCREENSHOTS}


@pytest.mark.parametrize("page", TEXTS, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", TEXTS[page]):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_tests_that_the_validation_page_names_exist():
    named = re.findall(r"`(test_\w+)(?: -k (\w+))?`", TEXTS[ROOT / "docs" / "validation.md"])
    assert named
    for file, word in named:
        tests = re.findall(
            r"^def (test_\w+)", (ROOT / "tests" / f"{file}.py").read_text(encoding="utf-8"), re.MULTILINE
        )
        assert any(word in test for test in tests), (file, word)


def test_the_changelog_and_the_citation_have_this_version():
    assert f"\n## {ea.__version__}\n" in TEXTS[ROOT / "CHANGELOG.md"]
    assert f"\nversion: {ea.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
