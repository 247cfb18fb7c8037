"""How soon `everyarm app` answers in Chromium: python benchmarks/app.py [--seed N]. The data are simulated.

A change is timed in the page, from the control's event to the frame after its result is no longer dimmed.
"""

import argparse
import os
import secrets
import statistics
import sys
import tempfile
import time
from pathlib import Path

from inputs import network

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsers import DESK, User, serving, set_width, start_browser

import everyarm as ea

REPEATS = 7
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


def first_page(browser, shown, *arguments):
    browser.get("about:blank")
    start = time.perf_counter()
    with serving(*arguments) as (_, address):
        browser.get(address)
        User(browser).until(lambda: User(browser).all(shown))
        return time.perf_counter() - start


def report(name, user, changes):
    times = [user.browser.execute_async_script(TIMED, *change) for change in changes]
    cells = [
        f"{statistics.median(own):.2f} ({max(own):.2f})" if (own := [one[part] for one in times if part in one]) else ""
        for part in ("table", "figure", "all")
    ]
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def changes_to(browser, path, size):
    with serving(path) as (_, address):
        user = User(browser, f"{address}#page=effects")
        user.choose("#field-better", "lower")
        # None is a state that has been seen before.
        levels = [("#field-level", f"0.9{at}") for at in range(1, REPEATS + 1)]
        report(f"{size}: a frequentist option", user, levels)
        user.go("evidence")
        report(
            f"{size}: a study ticked off",
            user,
            [(f"#tick-list :nth-child({at}) > .tick input", None) for at in range(30, 30 - REPEATS, -1)],
        )
        user.press("Discard")
        user.go("effects")
        user.choose("#field-primary", "bayesian")
        report(f"{size}: a Bayesian option", user, [(field, f"{value}5") for field, value in levels])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    seed = parser.parse_args().seed
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # as in an installed package
    ea.bayes("example:antiplatelet")  # so that it is compiled
    with tempfile.TemporaryDirectory() as scratch, start_browser("chromium") as browser:
        set_width(browser, DESK)
        browser.set_script_timeout(300)
        folder, files = Path(scratch), {}
        for name, sizes, single_arm in ("30 of 5", (30, 5), 0), ("200 of 30", (200, 30), 0), ("borrow", (20, 3), 10):
            network(seed, *sizes, single_arm=single_arm).to_csv(
                files.setdefault(name, folder / f"{name}.csv"), index=False
            )
        print(f"Seed {seed}. Seconds: the median, and the worst of {REPEATS}.\n")
        for name, shown, given in (
            ("empty", "#file", []),
            ("with a file's cells", "#cells", [files["30 of 5"], "--project"]),
        ):
            times = [first_page(browser, shown, *given, folder / f"{name} {at}") for at in range(REPEATS)]
            print(f"From the command to the first page, {name}: {statistics.median(times):.2f} ({max(times):.2f})")
        print("\n| Change | Table | Figure | All the page |\n|---|--:|--:|--:|")
        for size in "30 of 5", "200 of 30":
            changes_to(browser, files[size], size)
        with serving(files["borrow"]) as (_, address):
            user = User(browser, f"{address}#page=borrow")
            report("30 with single-arm: a slider", user, [("#slider-1", 18 - at) for at in range(REPEATS)])


if __name__ == "__main__":
    main()
