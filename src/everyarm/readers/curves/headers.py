"""What the columns of points, numbers at risk and totals are called."""

import re
from typing import Literal

from everyarm.readers.patients.columns import CENSORING, UNIT
from everyarm.readers.sheets import Row
from everyarm.readers.vocabulary import key_of, names_a_value

Role = Literal["study", "treatment", "time", "survival", "at_risk", "events", "n"]
HEADERS: dict[Role, tuple[str, ...]] = {  # of keys. A later pattern is tried only if no column fits an earlier one
    "study": ("(study|trial)(name|label)?|studlab", "(study|trial)id|authors?"),
    "treatment": ("treatment(name|arm|group)?|treat|trt|intervention", "arm|group|curve|dataset|strata"),
    "time": (f"time.*|trisk|followup(time)?(in)?{UNIT}", f"{UNIT}((since|from|after).*)?", "x|t"),
    "survival": (
        "(overall|.*free|cumulative|km)?surv(ival|iving)?(prob.*|prop.*|rate|percent|%)?|cum(ulative)?inc.*|incidence",
        "%?(os|pfs|dfs|efs|rfs|km|cif|alive|survival|prob(ability.*)?|proportion.*|percent.*|estimate)%?",
        "y|st?",
    ),
    "at_risk": ("(n|no|numbers?|#)?(of)?(patients)?atrisk|nrisk|nar",),
    "events": ("(total|n|no|number)?(of)?(events|deaths)(total)?",),
    "n": ("n|size|samplesize|patients|participants|randomi[sz]ed",),
}


def _key(cell: str) -> str:
    """Without a unit in brackets."""
    return key_of(re.sub(r"(?<=.)[(\[].*", "", cell))


def _columns_of(role: Role, header: Row) -> list[int]:
    keys = list(map(_key, header))
    matches = ([at for at, key in enumerate(keys) if re.fullmatch(pattern, key)] for pattern in HEADERS[role])
    return next(filter(None, matches), [])


def columns_by_role(header: Row) -> dict[Role, list[int]]:
    return {role: columns for role in HEADERS if (columns := _columns_of(role, header))}


def heads_points(header: Row) -> bool:
    """A time and a survival, with no other result beside them, as an arm's row would have."""
    if not (_columns_of("survival", header) and _columns_of("time", header)):
        return False
    roles = columns_by_role(header)
    if any(CENSORING.fullmatch(key_of(cell)) for cell in header):
        return False
    own = {at for role in ("study", "treatment", "time", "survival", "at_risk") for at in roles.get(role, ())}
    return not any(names_a_value(key_of(cell)) for at, cell in enumerate(header) if at not in own)
