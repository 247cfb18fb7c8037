"""Who had the event. A column that marks censoring is never read as events."""

import re
from collections import Counter

import numpy as np

from everyarm.core.arrays import Array, Flags
from everyarm.core.errors import InputError, Problem, Settling, each_of
from everyarm.core.notes import Note
from everyarm.core.numbers import is_missing, parse_number
from everyarm.core.words import counted, quoted
from everyarm.readers import vocabulary as words
from everyarm.readers.finding import Found
from everyarm.readers.patients.columns import CENSORING, MOST_CODES

HAD_IT = frozenset({"event", "dead", "death", "died", "deceased", "progressed", "relapsed", "failed", "uncensored"})
HAD_NONE = frozenset({"censored", "censor", "alive", "living", "no event"})
# Published data sets use these headers both ways round.
EITHER_WAY = re.compile(r".*(cens|censor|censoring)(indicator|flag|status)?")
SEVERAL = 3  # patients, who must share a label before a message quotes it


def plain_code(text: str) -> str:
    number = parse_number(text, None)
    return f"{number:g}" if number == number else text.casefold()


def quotable_codes(cells: Array, most: int = MOST_CODES) -> list[str]:
    """Those that give no patient away. Among more than `most`, they would be values and not codes."""
    counts: Counter[str] = Counter()
    for text, count in Counter(cells.tolist()).items():
        counts[plain_code(text)] += count
    usual = words.YES | words.NO | HAD_IT | HAD_NONE
    shared = [code for code, count in counts.items() if count >= SEVERAL or code in usual]
    return sorted(shared) if len(counts) <= most else []


def _refusal(found: Found, at: int, rows: Flags, cause: str, remedy: str, *choices: Settling) -> InputError:
    lines = tuple(found.lines[rows].tolist())
    return InputError(Problem(cause, remedy, column=found.header.cells[at], lines=lines, choices=choices))


def _require_a_direction(found: Found, at: int, role: str, codes: set[str]) -> None:
    header, nowhere = found.header.cells[at], np.zeros(len(found.lines), dtype=bool)
    key, is_chosen = words.key_of(header), at in found.header.chosen
    if role == "event" and CENSORING.fullmatch(key) and not EITHER_WAY.fullmatch(key):
        choice = {"column": {"censored": header}}
        raise _refusal(
            found, at, nowhere, "it marks censoring, not events", "Give it as censored, or rename it.", choice
        )
    if role == "censored" and EITHER_WAY.fullmatch(key) and not is_chosen and codes & {"0", "1"}:
        choices = each_of("column", ({"censored": header}, {"event": header}))
        cause = "under such a header, 1 means censored in some data and an event in others"
        raise _refusal(found, at, nowhere, cause, "Say which with `column`.", *choices)


def _events_in(found: Found, at: int, role: str, event_codes: tuple[str, ...]) -> Flags:
    cells = found.cells[:, at].tolist()
    code_of = {text: plain_code(text) for text in set(cells)}
    codes = set(code_of.values())

    def among(wanted: set[str] | frozenset[str]) -> Flags:
        return np.array([code_of[text] in wanted for text in cells], dtype=bool)

    if blank := set(filter(is_missing, codes)):
        remedy = "Say for each patient whether the time ended in the event, or remove the row."
        raise _refusal(found, at, among(blank), "it is blank", remedy)
    if event_codes:
        if absent := [code for code in event_codes if plain_code(code) not in codes]:
            raise _refusal(found, at, among(set()), f"it never holds {quoted(absent)}", "Check `event_codes`.")
        return among(set(map(plain_code, event_codes)))
    if codes <= HAD_IT | HAD_NONE:
        return among(HAD_IT)
    _require_a_direction(found, at, role, codes)
    if codes <= words.YES | words.NO:
        return among(words.YES if role == "event" else words.NO)
    listed = quotable_codes(found.cells[:, at])
    odd = among(codes - words.YES - words.NO)
    meaning = "1 for the event and 0 for censoring" if role == "event" else "1 for censoring and 0 for the event"
    raise _refusal(
        found,
        at,
        odd,
        "its codes are unclear" + (f": {quoted(listed)}" if listed else ""),
        f"Enter {meaning}, or name those that mark the event with `event_codes`.",
        *each_of("event_codes", ([code] for code in listed)),
    )


def who_had_the_event(found: Found, event_codes: tuple[str, ...]) -> tuple[Flags, Note]:
    [(role, at), *others] = [(role, at) for role, at in found.layout.arms[0].items() if role in ("event", "censored")]
    events = _events_in(found, at, role, event_codes)
    for other_role, other in others:
        if (disagree := _events_in(found, other, other_role, ()) != events).any():
            cause = f'it disagrees with "{found.header.cells[at]}"'
            raise _refusal(found, other, disagree, cause, "Each patient either had the event or was censored.")

    def counted_codes(rows: Flags, one: str, many: str) -> str:
        codes = quotable_codes(found.cells[rows, at])
        return counted(int(rows.sum()), one, many) + (f" ({quoted(codes, 'or')})" if codes else "")

    text = (
        f'"{found.header.cells[at]}" was read as {counted_codes(events, "event", "events")} and '
        f"{counted_codes(~events, 'censored time', 'censored times')}."
    )
    return events, Note("events_read", text)
