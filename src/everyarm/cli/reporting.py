"""The commands that write a folder of many fits: reports and simulations."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import everyarm as ea
from everyarm.cli.printing import FAILED, print_result
from everyarm.core.spec import Options


def _without_json(given: Options) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name != "json"}


def print_report(verb: Callable[..., Any], files: Sequence[str], given: Options) -> int:
    from loky import cpu_count

    from everyarm.reports.second_process import with_second_process

    with with_second_process() if "out" in given and cpu_count() > 1 else nullcontext():
        report = verb(*files, **_without_json(given))
    return print_result(report, given) or (FAILED if report.failed else 0)


def print_simulation(nothing: Sequence[str], given: Options) -> int:
    return print_result(ea.simulate(**_without_json(given)), given)
