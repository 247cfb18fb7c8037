"""A tab as HTML. The templates escape every value, so that a user's text stays text."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from everyarm.analyses.adjust.spec import applies_to_method
from everyarm.app import forms
from everyarm.app.adjustments import ROLES
from everyarm.app.bringing import TEMPLATES
from everyarm.app.downloads import key_of
from everyarm.app.drafts import Draft
from everyarm.app.edits import WHAT_IF
from everyarm.app.forms import FIELDS, MENTION, Field, field_of, fields_of, groups_of, label_of
from everyarm.app.pages import PAGES, STEPS
from everyarm.app.project import REPORT_FILES
from everyarm.app.reproducing import COMMAND, as_python
from everyarm.app.roles import ROLE_MENU, role_in_words
from everyarm.app.sliders import sliders_of
from everyarm.app.tab import Tab
from everyarm.app.workers import DIED
from everyarm.core.errors import InputError, Problem, Settling
from everyarm.core.limits import LIMITS
from everyarm.core.spec import Options
from everyarm.readers.bundled import EXAMPLES
from everyarm.readers.corrections import letters_of
from everyarm.readers.judgements import CONCERNS, OVERALL, RATINGS, Judgement
from everyarm.render.blocks import Grid, Picture
from everyarm.render.html import as_fragment, templates_of
from everyarm.reports.settings import tables_of
from everyarm.reports.spec import OF_ADJUSTMENT, OF_SCENARIO, USED_WITHOUT_A_NETWORK

MOST_PROBLEMS_LISTED = 25
MOST_LISTED = 500  # of a table's rows, or of a list's names
VERBS = {  # that messages name, with the field that leads to each here
    "nma": ("primary", "the frequentist model"),
    "bayes": ("primary", "the Bayesian model"),
    "borrow": ("method", "borrowing"),
}


@pass_context
def _linked(context: Context, text: object) -> Markup:
    """Each option that a message names leads to its field, unless a label could be taken for one."""
    if "`" not in str(text) or any(name in str(text) for name in context["with_backticks"]):
        return escape(text)

    adjustment = context["place"].adjustment

    def link(name: str) -> Markup:
        field, words = (not adjustment and VERBS.get(name)) or (name, label_of(name))
        words = words[0].upper() + words[1:] if f". `{name}`" in f". {text}" else words
        return (
            Markup('<a href="#" data-field="field-{}">{}</a>').format(field, words)
            if field in fields_of(adjustment)
            else escape(f"`{name}`")
        )

    return Markup().join(link(part) if at % 2 else part for at, part in enumerate(MENTION.split(str(text))))


def _unlinked(text: str) -> str:
    return MENTION.sub(lambda found: f'"{label_of(found[1])}"' if found[1] in FIELDS else found[0], text)


def _exhibit(block: Grid | Picture) -> tuple[str, Markup]:
    """With a key that is the same only for the same content."""
    if isinstance(block, Grid):
        rest = f"These are the first {MOST_LISTED} of {len(block.rows):,} rows. The saved table has them all."
        notes = (*map(_unlinked, block.notes), *([rest] if len(block.rows) > MOST_LISTED else []))
        return _table(replace(block, rows=block.rows[:MOST_LISTED], notes=notes))
    html = as_fragment([block])
    return sha256(html.encode()).hexdigest()[:12], Markup(html)


@lru_cache(maxsize=64)  # a page is painted several times for each change
def _table(grid: Grid) -> tuple[str, Markup]:
    key = sha256(repr(grid).encode()).hexdigest()[:12]
    return key, Markup(as_fragment([grid], f"table-{key}"))


@pass_context
def _choice_in_words(context: Context, choice: Settling) -> str:
    known = fields_of(context["place"].adjustment)
    return "; ".join(f"{label_of(name)}: {', '.join(known[name].kind.to_command(one))}" for name, one in choice.items())


@cache
def _templates() -> Environment:
    environment = templates_of("everyarm.app")
    environment.filters |= {"linked": _linked, "role": role_in_words, "letters": letters_of, "json": json.dumps}
    environment.filters["items_of"] = forms.items_of
    environment.filters |= {"name": lambda path: Path(path).name, "in_words": _choice_in_words, "key": key_of}
    environment.globals |= {
        "exhibit": _exhibit,
        "sliders_of": lambda *given: list(sliders_of(*given)),
        "grades": lambda domain: RATINGS if domain == OVERALL else CONCERNS,
        "PAGES": PAGES,
        "STEPS": STEPS,
        "EXAMPLES": EXAMPLES,
        "TEMPLATES": TEMPLATES,
        "ROLES": ROLES,
        "tables_of": tables_of,
        "ROLE_MENU": ROLE_MENU,
        "REPORT_FILES": REPORT_FILES,
        "COMMAND": COMMAND,
        "DIED": DIED,
        "MOST_LISTED": MOST_LISTED,
        "WHAT_IF": WHAT_IF,
        "MOST_PROBLEMS_LISTED": MOST_PROBLEMS_LISTED,
    }
    return environment


def compile_templates() -> None:
    """Those of the first pages, which can be done while the browser loads its scripts."""
    for name in "page", "controls", "results", "status", "welcome", "data":
        _templates().get_template(f"{name}.html")


def frame(folder: Path) -> str:
    return _templates().get_template("frame.html").render(folder=folder, limit=LIMITS["bytes in a file"])


def _on_offer(tab: Tab, options: Options, *, is_scenario: bool) -> list[str]:
    """The options that can do something here. One that is set can always be changed."""
    place, has_network = tab.place, bool(tab.desk.plan.outcomes)
    if place.page == "adjust":
        method = options.get("method", fields_of(place.adjustment)["method"].default)
        usable = [name for name in OF_ADJUSTMENT if applies_to_method(name, method) and (has_network or name != "join")]
        return [name for name in fields_of(place.adjustment) if place.adjustment and name in (*usable, *options)]
    if not has_network:
        return [name for name in FIELDS if name in (*USED_WITHOUT_A_NETWORK, *options)]
    return [name for name in FIELDS if not is_scenario or name in OF_SCENARIO]


def _fields(tab: Tab, options: Options, *, is_scenario: bool) -> tuple[list[Field], dict[str, list[Field]]]:
    """The page's own questions, and all the rest by group."""
    place, offered = tab.place, _on_offer(tab, options, is_scenario=is_scenario)
    asked = [name for name in PAGES[place.page].asks if name in offered]
    blank = "As in the base case" if is_scenario else ""
    field: Callable[[str], Field] = partial(
        field_of,
        options=options,
        contents=tab.screen.contents,
        messages=tab.screen.complaints,
        blank=blank,
        adjustment=place.adjustment,
    )
    others = [name for name in offered if name not in asked]
    groups = groups_of(others, reading_first=place.page == "data", adjustment=place.adjustment)
    labels = forms.QUESTIONS_OF_ADJUSTMENT if place.adjustment else forms.QUESTIONS
    questions = [one._replace(label=labels.get(one.name, one.label)) for one in map(field, asked)]
    return questions, {title: list(map(field, names)) for title, names in groups.items()}


def _following(tab: Tab) -> str | None:
    """The next page that has something to show."""
    contents, names = tab.screen.contents, tab.pages
    is_wanted = dict.fromkeys(("league", "ranks"), len(contents.treatments) > 2)
    is_wanted |= {"outcomes": len(tab.desk.plan.outcomes) > 1, "appendices": False, "borrow": contents.can_borrow}
    is_wanted["adjust"] = bool(tab.desk.plan.adjustments)
    is_wanted |= {name: contents.has_times for name, page in PAGES.items() if page.needs_times}
    return next((name for name in names[names.index(tab.place.page) + 1 :] if is_wanted.get(name, True)), None)


def _choices(tab: Tab) -> Iterator[Settling]:
    known = fields_of(tab.place.adjustment)
    yield from (one for one in InputError(*tab.screen.problems).choices if one.keys() <= known.keys())


def _judgements(tab: Tab) -> tuple[Judgement, ...]:
    with suppress(InputError):  # the analysis refuses them too, and says why
        return Draft(tab.desk.project, tab.desk.plan).judgements
    return ()


def page_of(tab: Tab, downloads: str) -> str:
    desk, place = tab.desk, tab.place
    base = {**desk.plan.of_report, **desk.plan.outcomes.get(place.outcome, {})}
    # With no base case to set it beside, a scenario would change nothing that could be seen.
    scenario = place.scenario if tab.screen.contents.has_trials and not tab.screen.problems else ""
    options = desk.plan.scenarios.get(scenario, {}) if scenario else base
    options = desk.plan.adjustments.get(place.adjustment, {}) if place.page == "adjust" else options
    questions, groups = _fields(tab, options, is_scenario=bool(scenario))

    def offered(name: str) -> list[Any]:
        """Every outcome or sheet, if the data were refused for having several."""
        problems = () if place.adjustment else tab.screen.problems
        return [one[name] for problem in problems for one in problem.choices if one.keys() == {name}]

    def link_to(what: str, key: str = "", kind: str = "") -> str:
        return f"{downloads}&{urlencode({'what': what, 'key': key, 'kind': kind, 'revision': desk.revision})}"

    contents, plan_names = tab.screen.contents, (*desk.plan.outcomes, *desk.plan.scenarios)
    own = f"{place.page}.html" if desk.plan.outcomes or place.page != "data" else "welcome.html"
    return (
        _templates()
        .select_template([own, "page.html"])
        .render(
            tab=tab,
            desk=desk,
            plan=desk.plan,
            place=place,
            page=PAGES[place.page],
            screen=tab.screen,
            following=_following(tab),
            base=base,
            scenario=scenario,
            options=options,
            questions=questions,
            groups=groups,
            choices=list(_choices(tab)),
            offered=offered,
            link_to=link_to,
            with_backticks=[name for name in (*contents.studies, *contents.treatments, *plan_names) if "`" in name],
            judgements=partial(_judgements, tab),
            python=partial(as_python, desk.plan),
        )
    )


def failure_of(tab: Tab, problem: Problem) -> str:
    return _templates().get_template("failure.html").render(tab=tab, problem=problem)


def status_of(tab: Tab) -> str:
    desk, now = tab.desk, time.monotonic()
    work = []
    if worker := tab.waits_for:
        doing = "Updating" if worker is desk.quick else "Running the other models and checks"
        work.append((doing, worker.progress, int(now - tab.started), "cancel"))
    if desk.reporting and desk.is_reporting:
        work.append(("Making the report", desk.reporter.progress, int(now - desk.reporting.started), "cancel_report"))
    return _templates().get_template("status.html").render(work=work, is_cancelled=tab.is_cancelled)
