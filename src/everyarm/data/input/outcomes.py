"""Picking one outcome from a table that holds several."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from everyarm.arrays import Array
from everyarm.data.errors import InputError, Problem, in_words, quoted, refusal, refuse_any, unknown
from everyarm.data.input import vocabulary as words
from everyarm.data.input.tables import Found
from everyarm.data.network import studies_in_words


def choose_outcome(found: Found, outcome: str | None) -> Found:
    columns = found.layout.outcome
    if not columns:
        if outcome is not None:
            raise refusal(
                f'there is no column of outcomes in which to find "{outcome}"',
                "Name it with `column`, as in outcome=Endpoint.",
            )
        return found
    codes = np.array([".".join(parts) for parts in found.cells[:, columns].tolist()], dtype=object)
    is_heading = found.column("datatype") != ""
    titles = {
        code: title
        for code, title in zip(codes, np.where(is_heading, found.column("name"), found.column("analysisname")))
        if title
    }
    known = [
        code for code in dict.fromkeys(codes) if not (found.layout.name == "RevMan 5" and code.endswith((".0", ".")))
    ]
    refuse_any(_blank_outcomes(found, codes) if len(known) > 1 else ())
    if len({code.casefold() for code in known}) < len(known):
        raise refusal(f"some of the outcomes {quoted(known, most=12)} differ only in case", "Spell each one way.")
    if outcome is None and len(known) > 1:
        listing = in_words((f'"{code}"' + (f" ({titles[code]})" if code in titles else "") for code in known), most=20)
        raise refusal(f"the file holds {len(known)} outcomes: {listing}", "Pick one with `outcome`.")
    wanted = [code for code in known if outcome in (None, code, titles.get(code))]
    if len(wanted) != 1:
        raise InputError(unknown("single outcome called", outcome, [*known, *titles.values()]))
    if len(known) == 1:
        return found.keep(codes == wanted[0])
    kept, notes = codes == wanted[0], [f'Only the outcome "{titles.get(wanted[0], wanted[0])}" was read.']
    if found.layout.row_is == "arm":
        study, treatment = (
            found.cells[:, found.layout.shared["study"]],
            found.cells[:, found.layout.arms[0]["treatment"]],
        )
        arms, reported = (
            Counter(name for name, _ in set(zip(study[rows], treatment[rows]))) for rows in (slice(None), kept)
        )
        if stranded := sorted(name for name, count in reported.items() if count == 1 < arms[name]):
            notes.append(f"{studies_in_words(stranded, 'has', 'have')} this outcome for one arm only, and went unused.")
            kept &= ~np.isin(study, stranded)
    return found.keep(kept, *notes)


def _blank_outcomes(found: Found, codes: Array) -> Iterator[Problem]:
    if (codes == "").any():
        name = found.header.cells[found.layout.outcome[0]]
        yield Problem(
            "the outcome is blank",
            "Fill it down its rows.",
            column=name,
            lines=tuple(found.lines[codes == ""].tolist()),
        )


def without_headings(found: Found) -> tuple[Found, str | None]:
    """RevMan 5 opens each outcome and subgroup with a row of totals. Also returns the measure that it states."""
    is_heading = found.column("datatype") != ""
    if found.layout.name != "RevMan 5" or not is_heading.any():
        return found, None
    stated = words.key_of(found.column("effectmeasure")[is_heading][0])
    subgroup = found.column("subgroupnumber")
    is_heading |= np.r_[False, subgroup[1:] != subgroup[:-1]] & (subgroup != "0")
    if is_heading.all():
        raise refusal("the outcome has no studies", "Pick another `outcome`.")
    return found.keep(~is_heading), (words.RATIOS | words.DIFFERENCES).get(stated)
