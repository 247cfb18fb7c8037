"""The manual's examples: finding them, running them, and comparing what they print with what a page quotes.

A block of `text` quotes the last example's output if it follows at once, or follows a comment such as

    <!-- output from "Odds ratios" until "League table" within 5% + 0.02 -->

`from` and `until` pick the lines. Numbers must be as quoted, unless `within` allows for Monte Carlo error, since each
processor makes other draws. Set it to five times the SD over seeds of the block's noisiest number.

A number in a tutorial's prose, or in any section that quotes output, must be in that section's code or output, but for
rounding. A page lists any that come from elsewhere: <!-- not output: 0.75 12.7 -->
"""

import io
import os
import re
import shlex
import textwrap
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import dropwhile, takewhile
from pathlib import Path
from unittest.mock import patch

from browsers import serving
from helpers import command_here

import everyarm as ea

ROOT = Path(__file__).parents[1]
FIGURES = ROOT / "docs" / "figures"
SCREENSHOTS = "app.png", "report.png"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WIDTH = 100

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
MARK = re.compile(
    r'<!-- output(?: from "(?P<first>[^"]+)")?(?: until "(?P<end>[^"]+)")?'
    r"(?: within (?P<percent>[\d.]+)% \+ (?P<amount>[\d.]+))? -->"
)
NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?")
NO_QUANTITY = re.compile(
    r"""<!--.*?--> | `[^`]*` | \]\([^)]*\) | ^\#.*            # comments, code, addresses and headings
    | \b(?:Trial|Table|TSD|PASI|ACR|RoB|Python|[Ss]tep)\s[\d.]+  # names
    | \b(?:19|20)\d\d\b | \b95% | \b1,000\b | (?<![\d.])[01](?![.,]?\d)""",
    re.VERBOSE | re.MULTILINE,
)


def numbers_in(text):
    return [Decimal(number.replace(",", "")) for number in NUMBER.findall(text)]


def last_place(number):
    return Decimal(1).scaleb(number.as_tuple().exponent)


def words_in(text):
    """Without a table's rules, whose lengths follow the numbers'."""
    return NUMBER.sub("#", re.sub("[─═]", "", text)).split()


@dataclass(frozen=True)
class Quote:
    text: str
    span: tuple[int, int]
    first: str | None = None
    end: str | None = None
    percent: str | None = None
    amount: str | None = None

    def part_of(self, printed):
        lines = dropwhile(lambda line: self.first and self.first not in line, printed.splitlines())
        lines = takewhile(lambda line: not (self.end and self.end in line), lines)
        return "\n".join(textwrap.fill(line, WIDTH) for line in lines).strip("\n") + "\n"

    def allowance(self, number):
        if self.percent is None:
            return 0
        return abs(number) * Decimal(self.percent) / 100 + Decimal(self.amount)

    def differences(self, printed):
        now = self.part_of(printed)
        if words_in(now) != words_in(self.text):
            return [f"It now prints:\n{now}"]
        pairs = zip(numbers_in(self.text), numbers_in(now), strict=True)
        return [f"{quoted} is now {found}" for quoted, found in pairs if abs(found - quoted) > self.allowance(quoted)]


@dataclass(frozen=True)
class Example:
    language: str
    code: str
    quotes: list[Quote] = field(default_factory=list)


def examples_in(text):
    examples, position, follows_example = [], 0, False
    for block in BLOCK.finditer(text):
        language, content = block.groups()
        between, position = text[position : block.start()].strip(), block.end()
        mark = MARK.fullmatch(between.rpartition("\n")[2])
        assert mark or "<!-- output" not in between, f"This comment cannot be read: {between}"
        if language == "text" and (mark or (follows_example and not between)):
            examples[-1].quotes.append(Quote(content, block.span(2), **(mark.groupdict() if mark else {})))
        follows_example = language in ("python", "sh", "toml")
        if follows_example:
            examples.append(Example(language, content))
    return examples


def _run_python(code, names):
    with redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return printed.getvalue()


def _run_settings(code):
    Path("page.toml").write_text(code, encoding="utf-8")
    if "files" in code or "adjustments" in code:
        report = ea.analyze(settings="page.toml", out="from-settings")
        assert not report.failed
        assert not any(outcome.omitted_scenarios or outcome.notes for outcome in report.outcomes.values())
    else:
        assert len(ea.simulate("page.toml", replicates=1).summary())
    return ""


def _run_commands(code, run):
    printed = ""
    code = re.sub(r"--replicates \d+", "--replicates 2", code)  # a real run takes minutes
    for line in code.replace("python3 run.py", "everyarm").splitlines():
        _, *arguments = shlex.split(line, comments=True)
        if arguments[0] == "app":
            with serving(*arguments[1:]) as (_, address):
                assert address.startswith("http://127.0.0.1:"), line
        elif arguments[0] not in ("test", "docs"):  # run.py's own, which .ci/run runs
            with patch.dict(os.environ, COLUMNS=str(WIDTH)):
                result = run(*arguments)
            assert result.returncode == 0, f"{line}\n{result.stderr}"
            printed += result.stdout
    return printed


def run_examples(text, run=command_here):
    """In the current folder. Yields each quotation, with all that its example printed."""
    names = {}
    for example in examples_in(text):
        if example.language == "python":
            printed = _run_python(example.code, names)
        elif example.language == "toml":
            printed = _run_settings(example.code)
        else:
            printed = _run_commands(example.code, run)
        for quote in example.quotes:
            yield quote, printed


def figures_in(text):
    """Those that the page's own examples draw."""
    return [name for name in re.findall(r"\]\((?:docs/)?figures/([^)]+)\)", text) if name not in SCREENSHOTS]


def _is_among(written, is_percentage, numbers):
    scales = (1, 100) if is_percentage else (1,)
    return any(
        abs(abs(number) * scale - abs(written)) <= last_place(written) / 2 for number in numbers for scale in scales
    )


def unsupported_numbers(text, is_tutorial):
    """Those in the prose that no code or output shows. A tutorial's section with no output can draw on any other's."""
    from_elsewhere = numbers_in(" ".join(re.findall(r"<!-- not output: (.*?) -->", text)))
    unsupported = []
    for section in re.split(r"^(?=## )", text, flags=re.MULTILINE):
        has_output = any(example.quotes for example in examples_in(section))
        if not (has_output or is_tutorial):
            continue
        examples = examples_in(section if has_output else text)
        shown = numbers_in(" ".join(one.code + " ".join(quote.text for quote in one.quotes) for one in examples))
        prose = NO_QUANTITY.sub("", BLOCK.sub("", section))
        for written, percent_sign in re.findall(rf"(?<!\w)({NUMBER.pattern})(%?)", prose):
            [number] = numbers_in(written)
            if number not in from_elsewhere and not _is_among(number, percent_sign, shown):
                unsupported.append(written + percent_sign)
    return unsupported


def is_tutorial(page):
    return page.name.endswith("tutorial.md")
