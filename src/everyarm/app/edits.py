"""The changes that a page can ask for. Each changes one thing, and so leaves alone what another tab has changed.

Each returns its label, for the button that undoes it.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from everyarm.app import adjustments, bringing
from everyarm.app.drafts import Draft, Form
from everyarm.app.forms import FIELDS, fields_of, label_of
from everyarm.app.plan import Editable, renamed
from everyarm.app.project import TYPED
from everyarm.core.errors import InputError, Problem, refusal, unknown
from everyarm.core.files import as_csv
from everyarm.core.kinds import Flag, Priors
from everyarm.core.spec import Option
from everyarm.core.words import quoted
from everyarm.priors.given import UserPriors
from everyarm.readers.corrections import Cell, Correction, with_cells
from everyarm.readers.finding import unescaped
from everyarm.readers.headers import require_known_roles
from everyarm.readers.judgements import Judgement, checked_judgement
from everyarm.readers.sources import open_source
from everyarm.reports.settings import after_merging, under_scenario
from everyarm.reports.spec import OF_OUTCOME

MOST_IN_A_START = 8  # cells, by which a correction knows its line
WHAT_IF = "What if"  # the scenario that takes the user's changes until it is given a name


def _option_named(name: str, form: Form) -> Option:
    if name not in (known := fields_of(form["adjustment"])):
        raise InputError(unknown("option called", name, list(known)))
    return known[name]


def _holders(draft: Draft, form: Form, name: str) -> list[Editable]:
    return (
        draft.targets(form)
        if form["adjustment"] or (name in OF_OUTCOME and draft.plan.outcomes)
        else [draft.plan.of_report]
    )


def _put(options: Editable, name: str, value: Any) -> None:
    if value in (None, (), {}):
        options.pop(name, None)
    else:
        options[name] = value


def _typed(option: Option, text: str) -> Any:
    if isinstance(option.kind, Flag):
        return text == "yes"
    value = option.read(option.kind.from_command(option.name, [text] if option.kind.is_repeatable else text))
    if isinstance(option.kind, Priors):
        UserPriors.parse(value)
    return value


def set_option(draft: Draft, form: Form) -> str:
    option, text = _option_named(form["name"], form), form["value"].strip()
    for options in _holders(draft, form, option.name):
        is_of_outcome = not (form["scenario"] or form["adjustment"])
        if option.name in ("outcome", "sheet") and is_of_outcome and options.get(option.name, text) != text:
            for name in bringing.OF_ONE_OUTCOME:
                options.pop(name, None)
        _put(options, option.name, _typed(option, text) if text else None)
    return f"{label_of(option.name)}: {text or 'the default'}"


def _add(options: Editable, option: Option, more: Any) -> None:
    held = options.get(option.name)
    if isinstance(more, Mapping) and isinstance(held, Mapping):
        covariates = [one["covariate"] for one in (held, more) if option.name == "column" and "covariate" in one]
        more = {**held, **more} | ({"covariate": ",".join(covariates)} if covariates else {})
    elif isinstance(more, tuple) and option.kind.is_repeatable and held:
        more = tuple(dict.fromkeys([*option.kind.to_command(held), *more]))
    options[option.name] = more


def add_item(draft: Draft, form: Form) -> str:
    option, text = _option_named(form["name"], form), form["value"].strip()
    for options in draft.targets(form) if text else ():
        _add(options, option, _typed(option, text))
    return f"{label_of(option.name)}: add {text}"


def remove_item(draft: Draft, form: Form) -> str:
    option, text = _option_named(form["name"], form), form["value"]
    for options in draft.targets(form):
        held = options.get(option.name, ())
        if isinstance(held, Mapping) and option.name != "where":
            _put(options, option.name, {k: v for k, v in held.items() if option.kind.to_command({k: v}) != [text]})
        elif not option.kind.is_repeatable:
            _put(options, option.name, None)
        else:
            _put(options, option.name, tuple(one for one in option.kind.to_command(held) if one != text))
    return f"{label_of(option.name)}: remove {text}"


def settle(draft: Draft, form: Form) -> str:
    """Take one of the readings that a refusal offers."""
    choice = json.loads(form["value"])
    for name, value in choice.items():
        option = _option_named(name, form)
        if not form["adjustment"]:
            _add(draft.plan.options_of(form["outcome"]), option, option.read(value))
        elif isinstance(value, Mapping):
            _add(draft.plan.adjustment(form["adjustment"]), option, option.read(value))
        else:  # a list of covariates is offered whole
            _put(draft.plan.adjustment(form["adjustment"]), name, option.read(value))
    return f"Choose the {', '.join(map(label_of, choice)).lower()}"


def set_role(draft: Draft, form: Form) -> str:
    header, role = form["header"], form["value"].strip()
    require_known_roles({role: header} if role else {})
    for options in draft.outcomes_for(form):
        roles = {name: held for name, held in options.get("column", {}).items() if held != header}
        covariates = f",{roles.pop('covariate', '')},".replace(f",{header},", ",").strip(",")
        _put(options, "column", roles | ({"covariate": covariates} if covariates else {}))
        if role:
            _add(options, FIELDS["column"], {role: header})
    return f'Change the role of "{header}"'


def _retyped(path: Path, corrections: Iterable[Correction]) -> bytes:
    [opened] = open_source(path, None)
    rows = dict(with_cells(dict(opened.sheets[0].lines()), list(corrections)))
    width = max((at for row in rows.values() for at, text in enumerate(row, 1) if text), default=1)
    lines = ((*rows.get(line, ()), *[""] * width)[:width] for line in range(1, max(rows) + 1))
    return as_csv(map(unescaped, row) for row in lines)


def correct_cells(draft: Draft, form: Form) -> str:
    """A table that was typed here is simply changed. Any other keeps its cells, and the settings correct them."""
    path, name = form["file"], Path(form["file"]).name
    if path not in draft.plan.files:
        raise refusal("that file is no longer in the project", "Look at the page again.")
    cells = json.loads(form["cells"])  # each with the whole of its line as the file has it, if that is in view
    if not path.startswith(f"{TYPED}/") and not all(one["line"] for one in cells):
        remedy = 'Paste fewer, or bring them as more data under "From a spreadsheet".'
        raise refusal("the pasted cells reach past those that are in view", remedy)
    corrections = []
    for one in cells:
        cell, line = Cell.at(one["cell"])._replace(file=name, sheet=form["sheet"] or None), one["line"] or []
        was, start = "".join(line[cell.column : cell.column + 1]), line[: min(max(cell.column, 3), MOST_IN_A_START)]
        corrections.append(Correction(cell, was, one["now"].strip(), tuple(start)))
    if path.startswith(f"{TYPED}/"):
        draft.written[path] = _retyped(draft.project.folder / path, corrections)
    else:
        for options in (options for options in draft.plan.outcomes.values() if path in options.get("files", ())):
            every = options.get("correct", {}) | {str(cell): (was, now, *row) for cell, was, now, row in corrections}
            _put(options, "correct", {address: values for address, values in every.items() if values[0] != values[1]})
    return f"Change {cells[0]['cell'] if len(cells) == 1 else 'several cells'}"


def tick_study(draft: Draft, form: Form) -> str:
    asked = Form({**form.fields, "name": ["exclude"], "value": [form["study"]]})
    (remove_item if form["value"] else add_item)(draft, asked)
    return f'{"Put back" if form["value"] else "Leave out"} "{form["study"]}"'


def merge(draft: Draft, form: Form) -> str:
    if len(members := tuple(form.every("value"))) < 2:
        raise refusal("a merge needs two treatments or more", "Tick those that are to count as one.")
    for options in draft.targets(form):
        _add(options, FIELDS["merge"], {form["as"].strip() or " or ".join(members): members})
    return f"Merge {quoted(members, most=4)}"


def filter_studies(draft: Draft, form: Form) -> str:
    """A scenario's conditions replace those of the base case, and so start from them."""
    if not form["value"].strip():
        raise refusal("the condition has no value", "Say what the column is to be compared with.")
    condition = f"{form['column']}{form['relation']}{form['value'].strip()}"
    for options in draft.targets(form):
        _put(options, "where", options.get("where", draft.plan.options_of(form["outcome"]).get("where")))
        _add(options, FIELDS["where"], (condition,))
    return f"Keep only {condition}"


def name_scenario(draft: Draft, form: Form) -> str:
    draft.plan.scenarios, new = renamed(draft.plan.scenarios, form["scenario"], form["value"], "scenario", "Base case")
    draft.goes_to["scenario"] = WHAT_IF
    return f'Keep the scenario "{new}"'


def discard_scenario(draft: Draft, form: Form) -> str:
    draft.plan.scenarios.pop(form["scenario"], None)
    draft.goes_to["scenario"] = WHAT_IF
    return f'Discard the scenario "{form["scenario"]}"'


def adopt_scenario(draft: Draft, form: Form) -> str:
    """Of every outcome, since it was run for them all."""
    for options in draft.plan.outcomes.values():
        scenario = draft.plan.scenarios.get(form["scenario"], {})
        changed = dict(under_scenario(options, scenario))
        changed |= {name: after_merging(changed[name], scenario) for name in ("focus", "reference") if name in changed}
        options.clear()
        for name, value in changed.items():
            _put(options, name, value)
    discard_scenario(draft, form)
    return f'Make "{form["scenario"]}" the base case'


def slide(draft: Draft, form: Form) -> str:
    """The weight of the single-arm studies; or the bias in those of some treatments."""
    value = json.loads(form["steps"])[int(form["value"])]
    for options in draft.outcomes_for(form):
        if not form.every("treatment"):
            options["alpha"] = FIELDS["alpha"].read(value)
            continue
        held = options.get("bias", {})
        biases = held if isinstance(held, Mapping) else dict.fromkeys(form.every("borrowed"), held)
        biases = {**biases, **dict.fromkeys(form.every("treatment"), value)}
        _put(options, "bias", {name: bias for name, bias in biases.items() if bias != float(form["neutral"])})
    return f"Change the {'bias' if form['treatment'] else 'weight'} of the single-arm studies"


def judge(draft: Draft, form: Form) -> str:
    """With no judgement, the proposed one stands again."""
    treatment, versus = ("", "") if form["for_all"] else (form["treatment"], form["versus"])
    new = Judgement(form["of"], treatment, versus, form["domain"], form["value"], form["reason"], 0, "")
    if not new.judgement and new.reason.strip():
        raise refusal("there is a reason, and no judgement", "Choose one.")
    if new.judgement and isinstance(problem := checked_judgement(new), Problem):
        raise InputError(problem)
    cell = new.outcome, new.names, new.domain
    lines = [one.line for one in draft.judgements if (one.outcome, one.names, one.domain) == cell]
    others = [one for one in draft.judgements if one.line not in lines]
    draft.judge([*others, new._replace(line=min(lines, default=0))] if new.judgement else others)
    return f"Judge {new.domain.replace('_', ' ')}"


EDITS: dict[str, Callable[[Draft, Form], str]] = {
    edit.__name__: edit
    for edit in (
        *(set_option, add_item, remove_item, settle, set_role, correct_cells, slide, judge),
        *(tick_study, merge, filter_studies, name_scenario, discard_scenario, adopt_scenario),
        *(bringing.remove_file, bringing.remove_life_table, bringing.split_outcomes, bringing.remove_outcome),
        *adjustments.EDITS,
    )
}
