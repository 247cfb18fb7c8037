"""Reading the rows of one outcome of a report."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from everyarm.analyses.adjust.result import Adjustment
from everyarm.core.errors import InputError, refusal, unknown
from everyarm.core.notes import Note, has_note
from everyarm.core.spec import Options
from everyarm.core.words import quoted
from everyarm.data.dataset import Data
from everyarm.priors.given import UserPriors
from everyarm.readers.inputs import as_data
from everyarm.readers.joining import Input
from everyarm.readers.spec import ReadSpec
from everyarm.reports.outcome import Outcome
from everyarm.reports.settings import UNNAMED, Settings

OF_UNMATCHED_RATINGS = "rated_outcome_assumed", "outcome_unrated"  # the codes of notes
OF_SELECTION = "exclude", "merge", "where", "group"
Reader = Callable[[Options, bool], Data]  # the flag says that the options' files are the only data


def reader_of(held: Sequence[Input] = (), joining: Sequence[Adjustment] = ()) -> Reader:
    """Of the files that the options name, and of these tables. The adjusted comparisons join whichever are read."""

    def read(options: Options, files_alone: bool) -> Data:
        if not (sources := [*options.get("files", ()), *([] if files_alone else held)]):
            raise refusal("there are no data to analyse", "Give a file, or `files` in the settings.")
        return as_data([*sources, *joining], ReadSpec.taking(options))

    return read


def _unknown_names(options: Options, refused: InputError) -> list[str]:
    named = [("study", name) for name in options.get("exclude", ())]
    named += [("treatment", name) for members in options.get("merge", {}).values() for name in members]
    found = {problem.found for problem in refused.problems}
    return [name for what, name in named if unknown(what, name, ()).found in found]


def _without(options: Options, names: Collection[str]) -> Options:
    merges = {new: [one for one in members if one not in names] for new, members in options.get("merge", {}).items()}
    return {
        **options,
        "exclude": [name for name in options.get("exclude", ()) if name not in names],
        "merge": {new: members for new, members in merges.items() if members},
    }


def _gist(name: str) -> tuple[str, ...]:
    """Its first word and its numbers, which "Birch 2002" shares with "birch et al. (2002)"."""
    return *re.findall(r"[^\W\d_]+", name.casefold())[:1], *re.findall(r"\d+", name)


def sharing_names(read: Reader, settings: Settings) -> Reader:
    """Outcomes rarely have the same studies, so each passes over a name to exclude or merge that only another has.

    It is still refused where the outcome may have it under another spelling.
    """

    @cache
    def anywhere() -> set[str]:
        names: set[str] = set()
        for name, options in settings.outcomes.items():
            whole = {option: value for option, value in options.items() if option not in OF_SELECTION}
            with suppress(InputError):
                data = read_outcome(name, replace(settings, given={"outcomes": {name: whole}}), read).data
                names.update(data.studies, data.treatments)
        return names

    def read_own(options: Options, files_alone: bool) -> Data:
        try:
            return read(options, files_alone)
        except InputError as refused:
            if not (absent := [name for name in _unknown_names(options, refused) if name in anywhere()]):
                raise
            data = read(_without(options, absent), files_alone)
            if set(map(_gist, absent)) & set(map(_gist, (*data.studies, *data.treatments))):
                raise
        text = f"This outcome's data do not have {quoted(absent, 'or', most=12)} to exclude or merge."
        return data.noting(Note("of_other_outcome", text))

    return read_own if len(settings.outcomes) > 1 else read


def _with_own_ratings(name: str, options: Options, read: Reader) -> tuple[Data, Options]:
    """Where a table of ratings does not know the outcome by the data's name for it, it may by the report's."""
    try:
        data = read(options, False)
        if not any(has_note(data.notes, code) for code in OF_UNMATCHED_RATINGS):
            return data, options
    except InputError as refused:
        if not any("rated_outcome" in choice for choice in refused.choices):
            raise
    for title in filter(None, (options.get("outcome_name"), name, options.get("sheet"))):
        with suppress(InputError):
            return read(named := {**options, "rated_outcome": (title,)}, False), named
    return read(options, False), options


def _read_for(name: str, options: Options, read: Reader) -> tuple[Data, Options]:
    try:
        return _with_own_ratings(name, options, read)
    except InputError as refused:
        place = f'for the outcome "{name}", ' if name != UNNAMED or "sheet" in options else ""
        raise InputError(*(replace(problem, found=place + problem.found) for problem in refused.problems)) from None


def _offered(refused: InputError) -> list[str]:
    """The outcomes, if the data were refused for having several."""
    return [str(choice["outcome"]) for problem in refused.problems for choice in problem.choices if "outcome" in choice]


def _called(name: str, outcomes: Iterable[str]) -> str | None:
    return next((one for one in outcomes if one.casefold() == name.casefold()), None)


def _on_offer(options: Options, read: Reader) -> list[str]:
    try:
        read({option: value for option, value in options.items() if option != "outcome"}, False)
    except InputError as refused:
        return _offered(refused)
    return []


def outcomes_in_data(outcomes: Iterable[Outcome], read: Reader) -> list[str]:
    """Those from which one of these was picked."""
    return next((_on_offer(one.options, read) for one in outcomes if "outcome" in one.options), [])


def _require_own_rows(name: str, options: Options, read: Reader) -> None:
    if _called(name, _on_offer(options, read)) not in (None, options["outcome"]):
        problem = f'`outcome` is "{options["outcome"]}" for every outcome, and "{name}" is another in the data'
        raise refusal(problem, "Leave it out, or give it under each outcome.")


def read_outcome(name: str, settings: Settings, read: Reader) -> Outcome:
    """With no fits yet, so that whatever is wrong in any outcome is refused before the long work.

    One that does not pick its rows has those of its own name, where the data have several outcomes.
    """
    options: Options = {**settings.earlier_defaults, **settings.outcomes[name]}
    own = settings.given.get("outcomes", {}).get(name)
    goes_by_name = own is not None and "outcome" not in own
    if goes_by_name and "outcome" in options and len(settings.outcomes) > 1:
        _require_own_rows(name, options, read)
    try:
        data, options = _read_for(name, options, read)
    except InputError as refused:
        if not goes_by_name or "outcome" in options or not (found := _called(name, _offered(refused))):
            raise
        data, options = _read_for(name, {**options, "outcome": found}, read)
    UserPriors.parse(options.get("prior", {}))  # one that cannot be read is refused, and not left out
    return Outcome(name=name, options=options, data=data, fits={})
