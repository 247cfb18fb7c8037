"""Finding a further column of an arm by the shape of its other headers: median.e beside mean.e."""

from collections.abc import Iterable, Mapping

from everyarm.readers import vocabulary as words
from everyarm.readers.finding import Found
from everyarm.readers.headers import Roles

Affixes = list[tuple[str, str]]  # what stands before and after a role's name in one arm's headers
BARE: Affixes = [("", "")]
# Those by which a header can show its arm's affixes.
NAMES = sorted(
    {"meansd", "meanse", "m", *words.OF_MEDIANS["median"], *words.OF_MEDIANS["median_and_iqr"]}.union(
        *(words.OF_ARM[role] for role in ("mean", "y", "n", "events"))
    )
)


def affixes_of(found: Found, at: int) -> Affixes:
    """Where a row holds several arms, a bare header is none of theirs."""
    keys = words.key_of(found.header.cells[at]), found.header.keys[at].replace("and", "").lstrip("=")
    around = [key.partition(name)[::2] for key in keys for name in NAMES if name in key]
    pairs = [pair for before, after in around for pair in ((before, after), (after, before))]
    return [pair for pair in pairs if any(pair) or len(found.layout.arms) == 1]


def siblings(found: Found, names: Mapping[str, Iterable[str]], affixes: Affixes) -> Roles:
    """Among the columns that have no role."""
    taken = {at for _, at in found.layout.offered}
    free = {key: at for at, key in reversed(list(enumerate(found.header.keys))) if key and at not in taken}
    roles = {}
    for role, own in names.items():
        keys = [before + name + after for name in (words.given_key(role), *own) for before, after in affixes]
        if (at := next((free[key] for key in keys if key in free), None)) is not None:
            roles[role] = at
    return roles


def given_roles(found: Found, roles: Iterable[str]) -> Roles:
    """Those of these that `column` gave to a column of the whole row."""
    return siblings(found, dict.fromkeys(roles, ()), BARE)
