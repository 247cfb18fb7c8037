"""Rewrite the manual's quoted output, figures and options: python3 run.py docs --refresh [PAGE.md ...]

The screenshots are taken with the README, and need Chromium and its driver.
"""

import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from browsers import DESK, User, serving, set_width, start_browser
from manual import FIGURES, PAGES, ROOT, figures_in, is_tutorial, run_examples, unsupported_numbers

from everyarm.cli.reference import reference


def write(page, text):
    page.write_text(text, encoding="utf-8", newline="\n")


def take_screenshots():
    """Of the report that the README's command has written, and of the app with the same data."""
    Path("project").mkdir()
    write(Path("project/settings.toml"), 'files = ["example:antiplatelet"]\nbetter = "lower"\n')
    with start_browser("chromium") as browser, serving("project") as (_, address):
        set_width(browser, DESK, 790)
        User(browser, address).go("effects")
        browser.save_screenshot(FIGURES / "app.png")
        browser.get(Path("report/report.html").resolve().as_uri())
        browser.save_screenshot(FIGURES / "report.png")


def refresh(page):
    text = page.read_text(encoding="utf-8")
    if "```text" not in text and not figures_in(text):
        return
    with TemporaryDirectory() as folder, chdir(folder):
        for quote, printed in reversed(list(run_examples(text))):
            start, end = quote.span
            text = text[:start] + quote.part_of(printed) + text[end:]
        write(page, text)
        for name in figures_in(text):
            shutil.copyfile(name, FIGURES / name)
        if page.name == "README.md":
            take_screenshots()
    if stale := unsupported_numbers(text, is_tutorial(page)):
        print(f"{page.name}: the output no longer shows {', '.join(stale)}. Correct the prose.")


if __name__ == "__main__":
    write(ROOT / "docs" / "options.md", reference())
    by_name = {page.name: page for page in PAGES}
    for name in sys.argv[1:] or by_name:
        refresh(by_name[Path(name).name])
