"""The manual's code and commands run, and its links lead somewhere."""

import io
import re
import shlex
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from browsers import serving
from helpers import command, command_here

import everyarm as ea

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
DRAWN = "README.md", "report.md", "certainty-tutorial.md"  # the other pages' reports are of the same three data sets
IN_NEW_PROCESSES = "README.md", "borrowing.md"  # as a user starts; and for `tipping`, which no other test runs so


def examples(page):
    """Each one's language and code, and what it prints if a block of text follows it at once."""
    pattern = r"```(python|sh|toml)\n(.*?)```(?:\n\n```text\n(.*?)```)?"
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL)


def assert_prints(printed, shown):
    """But for Monte Carlo error, since another processor rounds otherwise and so makes other draws."""
    assert NUMBER.sub("#", printed).split() == NUMBER.sub("#", shown).split()
    assert list(map(float, NUMBER.findall(printed))) == pytest.approx(
        list(map(float, NUMBER.findall(shown))), rel=0.15, abs=0.03
    )


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
@pytest.mark.usefixtures("shared_work", "no_workers")
def test_examples_run(page, tmp_path, monkeypatch, request):
    request.getfixturevalue("blank_pngs" if page.name in DRAWN else "blank_figures")
    run = command if page.name in IN_NEW_PROCESSES else command_here
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code, shown in examples(page):
        if language == "python":
            with redirect_stdout(io.StringIO()) as printed:
                exec(code, names)
            if shown:
                assert_prints(printed.getvalue(), shown)
        elif language == "toml":
            Path("page.toml").write_text(code, encoding="utf-8")
            if "files" in code or "adjustments" in code:
                report = ea.analyze(settings="page.toml", out="from-settings")
                assert not report.failed
                assert not any(outcome.omitted_scenarios or outcome.notes for outcome in report.outcomes.values())
            else:
                assert len(ea.simulate("page.toml", replicates=1).summary())
        else:
            for line in code.replace("python3 run.py", "everyarm").splitlines():
                _, *arguments = shlex.split(line, comments=True)
                if arguments[0] == "app":
                    with serving(*arguments[1:]) as (_, address):
                        assert address.startswith("http://127.0.0.1:"), line
                elif arguments != ["test"]:
                    result = run(*arguments)
                    assert result.returncode == 0, f"{line}\n{result.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
