"""docs/options.md, from the specs and the list of checks: python -m everyarm.cli.reference > docs/options.md"""

import sys
from collections.abc import Iterable, Sequence
from typing import get_args

from everyarm.checks.catalogue import CHECKS
from everyarm.cli.building import help_of
from everyarm.cli.commands import everyarm
from everyarm.core.spec import Group

INTRODUCTION = """# Commands, options and checks

Each option is a keyword in Python (`baseline_risk=0.2`), an option of the command (`--baseline-risk 0.2`) and, for
`analyze`, a [setting](plan.md). In Python, those that show or save a fit's results are its methods instead.
`everyarm COMMAND --help` lists those of one command.

<!-- Written from the source by: python -m everyarm.cli.reference -->"""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _options() -> dict[tuple[Group, str, str], list[str]]:
    """The commands that take each, by its group, name and help."""
    commands: dict[tuple[Group, str, str], list[str]] = {}
    for name, builder in everyarm.builders.items():
        for option in builder().options.values():
            about = help_of(option).replace("*", r"\*")
            commands.setdefault((option.group, option.name, about), []).append(name)
    return commands


def reference() -> str:
    commands = [(f"`{name}`", (one.__doc__ or "").partition("\n")[0]) for name, one in everyarm.builders.items()]
    parts, options = [INTRODUCTION, "## Commands", _table(["Command", "What it does"], commands)], _options()
    for group in get_args(Group):
        rows = [
            (f"`{name}`", ", ".join(commands), about)
            for (own, name, about), commands in options.items()
            if own == group
        ]
        parts += [f"## {group}", _table(["Option", "Commands", "Meaning"], rows)]
    checks = [
        (f"`{one.name}`", one.analysis, one.explanation, f"`plot_{one.name}`" if one.plot else "") for one in CHECKS
    ]
    parts += ["## Checks", "Each is a method of a fit, and all but `compare` are tables for `--show`."]
    parts.append(_table(["Check", "Of", "What it gives", "Plot"], checks))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(reference().encode())
