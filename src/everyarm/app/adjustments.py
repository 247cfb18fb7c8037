"""The changes that the page of population adjustment can ask for, beyond setting an option."""

from itertools import chain

from everyarm.app.bringing import Incoming, numbered, stored
from everyarm.app.drafts import Draft, Form
from everyarm.app.plan import Editable, renamed
from everyarm.core.errors import InputError, unknown
from everyarm.core.files import content_of
from everyarm.core.folder import digest_of
from everyarm.readers.links import Link
from everyarm.reports.settings import tables_of

ROLES = {
    "patients": ("Your own patients", "A row for each: study, treatment, covariates and outcome."),
    "arms": ("The published summaries", "A row for each arm or study: its results, and such as age_mean and age_sd."),
    "times": ("Published times", "For a time to an event only: reconstructed patients, or digitised curves."),
}
EXAMPLE = {"patients": "simulated-patients", "arms": "simulated-summaries"}
AS_PATIENTS = Form({"role": ["patients"]})


def _new(draft: Draft, options: Editable) -> str:
    name = next(name for name in numbered("Adjustment") if name not in draft.plan.adjustments)
    draft.plan.adjustments[name] = options
    draft.goes_to |= {"page": "adjust", "adjustment": name}
    return name


def _is_same(draft: Draft, path: str, incoming: Incoming) -> bool:
    content = content_of(draft.project.folder / path) or b""
    return (Link.held_in(content, path) or Link.to(content)).sha256 == digest_of(incoming.content)


def _bring(draft: Draft, options: Editable, role: str, incoming: Incoming) -> None:
    """A file that is brought again mends its link, for every adjustment that shares it."""
    own = tables_of(options, [role])
    replacing = [path for path in own if _is_same(draft, path, incoming)]
    if role != "times" and not replacing:
        replacing = [path for path in own if draft.plan.uses.count(path) == 1]
    path = stored(draft, incoming._replace(roles=[role]), replacing)
    options[role] = (*(one for one in own if one not in replacing), path) if role == "times" else path


def bring_table(draft: Draft, incoming: Incoming, form: Form) -> str:
    """To the adjustment that is shown. From another page, to one that lacks it or has the same, or else a new one."""
    if (role := form["role"]) not in ROLES:
        raise InputError(unknown("table", role, list(ROLES)))
    lacking = (name for name, options in draft.plan.adjustments.items() if role not in options)
    having = (
        name
        for name, options in draft.plan.adjustments.items()
        for path in tables_of(options, [role])
        if _is_same(draft, path, incoming)
    )
    name = form["adjustment"] or next(chain(lacking, having), None) or _new(draft, {})
    _bring(draft, draft.plan.adjustment(name), role, incoming)
    draft.goes_to |= {"page": "adjust", "adjustment": name}
    return f'Bring "{incoming.name}"'


def remove_times(draft: Draft, form: Form) -> str:
    options = draft.plan.adjustment(form["adjustment"])
    if kept := tuple(path for path in options.pop("times", ()) if path != form["file"]):
        options["times"] = kept
    return "Remove the published times"


def adjust_example(draft: Draft, form: Form) -> str:
    options = draft.plan.adjustments[_new(draft, {})]
    for role, name in EXAMPLE.items():
        _bring(draft, options, role, Incoming.example(name))
    return "Adjust the example"


def copy_adjustment(draft: Draft, form: Form) -> str:
    """The copy does not join the network, which would then have the same patients twice."""
    options = {name: one for name, one in draft.plan.adjustment(form["adjustment"]).items() if name != "join"}
    return f'Add "{_new(draft, options)}"'


def name_adjustment(draft: Draft, form: Form) -> str:
    draft.plan.adjustment(old := form["adjustment"])
    draft.plan.adjustments, draft.goes_to["adjustment"] = renamed(
        draft.plan.adjustments, old, form["value"], "adjustment"
    )
    return f'Rename "{old}"'


def remove_adjustment(draft: Draft, form: Form) -> str:
    draft.plan.adjustments.pop(form["adjustment"], None)
    return f'Remove "{form["adjustment"]}"'


EDITS = remove_times, adjust_example, copy_adjustment, name_adjustment, remove_adjustment
