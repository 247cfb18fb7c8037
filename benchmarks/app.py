"""How soon `everyarm app` answers in Chromium: python benchmarks/app.py [--seed N] [WORD...]

A change is timed in the page, from the control's event to the frame after its result is no longer dimmed.
The data are simulated. Words choose the cases whose names contain them.
"""

import argparse
import os
import secrets
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import tomli_w
from inputs import as_printed, network, rated, structured
from simulated_inputs import curves, populations, two_studies

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsers import DESK, User, serving, set_width, start_browser

import everyarm as ea

TIMED = """const [selector, value, done] = arguments, control = document.querySelector(selector), times = {};
const isCurrent = (shown) => document.querySelector(shown)?.closest(".stale, .waiting") === null;
const parts = {
  table: () => isCurrent(".exhibit table"),
  figure: () => isCurrent(".exhibit img") && document.querySelector(".exhibit img").complete,
  all: () => !document.querySelector(".waiting, [data-working]"),
};
const start = performance.now();
if (value === null) control.click();
else for (const name of ["input", "change"]) {
  Object.assign(control, {value}).dispatchEvent(new Event(name, {bubbles: true}));
}
(function look() {
  for (const name in parts) if (parts[name]()) times[name] ??= (performance.now() - start) / 1000;
  if ("all" in times) done(times);
  else requestAnimationFrame(look);
})();"""


class Case(NamedTuple):
    inputs: Callable  # from a seed to a table, or to those of an adjustment
    page: str
    settings: dict = {}  # noqa: RUF012 (it is a tuple's)
    change: Callable = lambda at: ("#field-level", f"0.9{at}1")  # to a state that has not been seen before


def of(studies, treatments, then=lambda table: table, **shape):
    return lambda seed: then(network(seed, studies, treatments, **shape))


def ticked_off(at):
    return f"#tick-list :nth-child({30 - at}) > .tick input", None


SMALL, LARGE, TIED, TIMES = of(30, 5), of(200, 30), of(30, 11, structured), of(6, 3, kind="times")
BAYESIAN, RESPONSES = {"primary": "bayesian"}, partial(two_studies, patients=1000, kind="binary")
CASES = {
    "30 of 5: a frequentist option": Case(SMALL, "effects"),
    "30 of 5: a study ticked off": Case(SMALL, "evidence", change=ticked_off),
    "30 of 5: a Bayesian option": Case(SMALL, "effects", BAYESIAN),
    "200 of 30: a frequentist option": Case(LARGE, "effects"),
    "200 of 30: a study ticked off": Case(LARGE, "evidence", change=ticked_off),
    "200 of 30: a Bayesian option": Case(LARGE, "effects", BAYESIAN),
    "30 with single-arm: a slider": Case(of(20, 3, single_arm=10), "borrow", change=lambda at: ("#slider-1", 18 - at)),
    "Conversions, 30 of 5": Case(of(30, 5, as_printed, kind="continuous"), "effects", {"impute_sd": True}),
    "Certainty, 30 of 5": Case(of(30, 5, rated), "certainty", {"important": 1.2}),
    "Checks and thresholds, 30 of 5": Case(SMALL, "checks", {"important": 1.2}),
    "Ordered, 15 of 4": Case(of(15, 4, kind="ordered"), "absolute"),
    "Components, 30 of 11": Case(TIED, "effects", {"components": "+", "inactive": "Control"}),
    "Classes, 30 of 11": Case(TIED, "effects", {"classes": "agent"}),
    "Doses, 30 of 11": Case(TIED, "effects", {"dose": "emax"}),
    "Hazards from reconstructed curves, 6 of 3": Case(partial(curves, studies=6, treatments=3), "time"),
    "Extrapolation, 6 of 3": Case(TIMES, "beyond", {"until": 120}, lambda at: ("#field-until", 130 + at)),
    "Historical, 16 single-arm": Case(of(0, 2, single_arm=16), "effects"),
    "Adjust by MAIC, 1,000 patients": Case(RESPONSES, "adjust"),
    "Adjust by STC, 1,000 patients": Case(RESPONSES, "adjust", {"method": "stc"}),
    "Adjust by ML-NMR, 4 studies": Case(
        partial(populations, patients=500), "adjust", {"method": "ml-nmr", "target": "Trial 3"}
    ),
}
FIRST_PAGES = {"The first page, empty": ("#file", None), "The first page, with a file's cells": ("#cells", SMALL)}


def typical(times):
    return f"{statistics.median(times):.2f} ({max(times):.2f})" if times else ""


def first_page(browser, shown, inputs, seed, folder):
    """From the command."""
    given = [folder / "project"]
    if inputs:
        inputs(seed).to_csv(folder / "data.csv", index=False)
        given = [folder / "data.csv", "--project", *given]
    browser.get("about:blank")
    start = time.perf_counter()
    with serving(*given) as (_, address):
        browser.get(address)
        User(browser).until(lambda: User(browser).all(shown))
        return time.perf_counter() - start


def write_plan(case, seed, folder):
    made = case.inputs(seed)
    tables = dict(zip(("patients", "arms"), made)) if case.page == "adjust" else {"data": made}
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    if case.page == "adjust":
        settings = {"adjustments": {"Simulated": {name: f"{name}.csv" for name in tables} | case.settings}}
    else:
        settings = {"files": ["data.csv"], "better": "lower", **case.settings}
    (folder / "settings.toml").write_text(tomli_w.dumps(settings))


def changes(browser, case, seed, folder, repeats):
    write_plan(case, seed, folder)
    with serving(folder) as (_, address):
        user = User(browser, f"{address}#page={case.page}")
        times = [browser.execute_async_script(TIMED, *case.change(at)) for at in range(repeats)]
        assert user.all(".exhibit table") and not user.all("#problems"), user.text()
    return [typical([one[part] for one in times if part in one]) for part in ("table", "figure", "all")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 10))
    arguments = parser.parse_args()
    seed, repeats = arguments.seed, arguments.repeats
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # as in an installed package
    for example in "antiplatelet", "simulated-survival":
        ea.bayes(f"example:{example}", draws=100)  # so that both samplers are compiled
    print(f"Seed {seed}. Seconds: the median, and the worst of {repeats}.\n")
    print("| Case | Table | Figure | All the page |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch, start_browser("chromium") as browser:
        set_width(browser, DESK)
        browser.set_script_timeout(300)

        def fresh():
            return Path(tempfile.mkdtemp(dir=scratch))

        for name in (name for name in FIRST_PAGES | CASES if any(word in name for word in arguments.words)):
            if name in CASES:
                cells = changes(browser, CASES[name], seed, fresh(), repeats)
            else:
                cells = [
                    "",
                    "",
                    typical([first_page(browser, *FIRST_PAGES[name], seed, fresh()) for _ in range(repeats)]),
                ]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
