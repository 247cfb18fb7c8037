"""A column of the patients' table as categories, and the names by which a summary can speak of each."""

from collections.abc import Iterator
from dataclasses import dataclass

from everyarm.core.arrays import Array
from everyarm.core.numbers import is_missing
from everyarm.readers import vocabulary as words
from everyarm.readers.patients.statuses import plain_code
from everyarm.readers.populations.headings import QUALIFIERS, key_for
from everyarm.readers.rows import texts
from everyarm.readers.stored_tables import NOT_REPORTED
from everyarm.readers.vocabulary import SEX_HEADERS, SEX_OF, SEXES

MOST_CATEGORIES = 20
YES, NO = "1", "0"
UNKNOWN = {"u", "unk"}  # as CDISC marks it, beside M and F or Y and N
# These mark a missing value, unless the column has one of their fellows: "NR" is then a non-responder.
FELLOWS = {"nr": {"r", "cr", "pr"}, "-": {"+"}}


def _blanks(codes: set[str]) -> set[str]:
    blank = {code for code in codes if is_missing(code) or NOT_REPORTED.fullmatch(code)}
    others = codes - blank - words.YES - words.NO - SEX_OF.keys()
    if others <= UNKNOWN:
        blank |= others
    elif any(code[:1].isalpha() for code in others):
        blank.discard("none")  # beside "mild" and "severe"
    return {code for code in blank if codes.isdisjoint(FELLOWS.get(code, ()))}


@dataclass(frozen=True, eq=False, repr=False)
class Categories:
    levels: dict[str, str]  # by key, as a name would show it
    of_each: Array  # patient: the key of a level, or blank

    @property
    def is_yes_or_no(self) -> bool:
        return self.levels.keys() == {YES, NO}

    def aliases(self, name: str) -> Iterator[tuple[str, str]]:
        """Each key that can head a level's share, with that level. `name` is the key of the column."""
        if self.is_yes_or_no:
            yield from ((name + word, YES) for word in ("1", "yes", "y", "true", "plus", "positive"))
            yield from ((name + word, NO) for word in ("0", "no", "false", "minus", "negative"))
            yield from ((word + name, NO) for word in ("non", "not", "no"))
        own_sex = SEX_OF.get(name.removeprefix("sex").removeprefix("is")) if self.is_yes_or_no and name[1:] else None
        for word, sex in SEX_OF.items() if own_sex or self.levels.keys() >= SEXES.keys() else ():
            level = sex if own_sex is None else YES if sex == own_sex else NO
            yield from ((header + word, level) for header in (*SEX_HEADERS, name, "") if header or word[1:])
        for level in self.levels:
            yield name + level, level
            if len(level) > 2 and not level[0].isdigit() and level not in QUALIFIERS:
                yield level, level


def categories_in(cells: Array, name: str) -> Categories | None:
    """None if it has too many values. `name` is the key of the column."""
    typed = cells.tolist()
    if len(distinct := dict.fromkeys(typed)) > 2 * MOST_CATEGORIES:
        return None
    code_of = {text: plain_code(text) for text in distinct}
    blank = _blanks(set(code_of.values()))
    codes = set(code_of.values()) - blank
    if codes <= SEX_OF.keys() and (name in SEX_HEADERS or not codes <= {"m", "f"} or len(codes) == 2):
        key_of, levels = {code: SEX_OF[code] for code in codes}, {sex: sex for sex in SEXES}
    elif codes <= words.YES | words.NO:
        key_of, levels = {code: YES if code in words.YES else NO for code in codes}, {NO: "no", YES: "yes"}
    else:
        sexes = {code: SEX_OF[code] for code in codes & SEX_OF.keys() if name in SEX_HEADERS}
        key_of = {code: key_for(code) or code for code in codes} | sexes
        shown = {key_of[code]: code if code[-1].isdigit() else text for text, code in code_of.items() if code in codes}
        levels = dict(sorted((shown | {sex: sex for sex in sexes.values()}).items()))
    if len(levels) > MOST_CATEGORIES:
        return None
    level_of = {text: key_of.get(code, "") for text, code in code_of.items()}
    return Categories(levels, texts(list(map(level_of.__getitem__, typed))))
