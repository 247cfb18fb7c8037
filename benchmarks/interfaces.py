"""A job through the command and through the browser. Each function yields what goes wrong."""

import json
import subprocess
import sys
from pathlib import Path

import tomli_w

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsers import DESK, User, serving, set_width, start_browser

import everyarm as ea

REFUSED, NOT_CONVERGED = 2, 3
RESULTS = "effects", "risks", "predictive", "extrapolation", "curves"  # keys of the JSON
LINKS = "[...document.querySelectorAll('a[id^=step-][href], a[id^=page-]')].map((link) => link.id)"


def written(job, folder):
    for name, table in job.tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return {name: folder / f"{name}.csv" for name in job.tables}


def flags(options):
    for name, value in options.items():
        if isinstance(value, dict):
            value = [f"{key}={item}" for key, item in value.items()]
        elif isinstance(value, list) and not isinstance(value[0], str):
            value = ",".join(map(str, value))
        flag = f"--{name.replace('_', '-')}"
        yield from (
            [flag] if value is True else (f"{flag}={one}" for one in (value if isinstance(value, list) else [value]))
        )


def everyarm(*arguments, folder):
    return subprocess.run(
        [sys.executable, "-m", "everyarm", *arguments], cwd=folder, capture_output=True, text=True, check=False
    )


def of_process(done):
    if done.returncode not in (0, REFUSED, NOT_CONVERGED) or "Traceback" in done.stderr or "Warning:" in done.stderr:
        yield f"exit {done.returncode}: {' '.join(done.stderr.split())[-260:]}"


def through_the_command(job, folder):
    """It must refuse what Python refuses, and otherwise give the same numbers."""
    files = written(job, folder)
    asked = {name: value for options in job.asks.values() for name, value in options.items()}
    given = [f"--at-risk={path}" if name == "at_risk" else path for name, path in files.items()]
    done = everyarm(job.verb, *given, *flags(job.options | asked), "--json", folder=folder)
    yield from of_process(done)
    try:
        result = getattr(ea, job.verb)(**files, **job.options)
        for name, options in job.asks.items():
            getattr(result, name)(**options)
    except ea.InputError:
        if done.returncode != REFUSED:
            yield "took what Python refuses"
        return
    if done.returncode == REFUSED:
        yield f"refused what Python takes: {done.stderr}"
    elif done.stdout and any(json.loads(done.stdout).get(key) != result.to_dict().get(key) for key in RESULTS):
        yield "numbers unlike Python's"


def settings_of(job, folder):
    """A plan that has the job's analysis among its own."""
    files = {name: path.name for name, path in written(job, folder).items()}
    if job.verb == "adjust":
        return {"adjustments": {job.name: files | job.options}}
    settings = {"files": list(files.values()), "better": "lower", **job.asks.get("certainty", {})}
    if job.verb == "extrapolate":
        settings["until"] = max(job.asks["survival"]["times"])
    return settings if job.verb in ("historical", "reconstruct") else settings | job.options


def through_a_report(job, folder):
    (folder / "settings.toml").write_text(tomli_w.dumps(settings_of(job, folder)))
    done = everyarm("analyze", "--settings=settings.toml", "--out=report", folder=folder)
    yield from of_process(done)
    if done.returncode == 0:
        repr(ea.load(folder / "report"))


def through_the_app(job, folder):
    """Every page that is offered must come to rest, and show no fault."""
    (folder / "settings.toml").write_text(tomli_w.dumps(settings_of(job, folder)))
    with start_browser("chromium") as browser, serving(folder) as (_, address):
        set_width(browser, DESK)
        user, seen, has_results = User(browser, address), set(), False
        while links := [one for one in browser.execute_script(f"return {LINKS}") if one not in seen]:
            seen.add(link := min(links, key=lambda one: not one.startswith("page-")))
            user.click(f"#{link}")
            has_results |= bool(user.all(".exhibit table, #problems"))
            if "a fault in everyarm" in (text := user.text("#app")):
                yield f"{link}: {text[text.index('a fault in everyarm') :][:260]}"
                break
        if not has_results:
            yield "neither a result nor a refusal"
        yield from (one["message"] for one in browser.get_log("browser") if one["level"] == "SEVERE")
