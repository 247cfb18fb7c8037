"""The menu of a column's roles."""

from everyarm.data.rating_names import TOPICS
from everyarm.families.catalogue import VALUES
from everyarm.readers import vocabulary as words

IN_WORDS = {
    "n": "patients",
    "sd": "SD",
    "se": "standard error",
    "log_se": "standard error of the log",
    "lower": "lower limit",
    "upper": "upper limit",
    "effect": "effect (ratios logged)",
    "exposure": "exposure (person-time)",
    "rob": "risk of bias",
    "rating": "rating",
}
BY_THRESHOLD = "threshold", "denominator", "category"  # whose numbers are not those of groups
OF_EACH_GROUP = "treatment", *(name for name in VALUES if name != "follow_up")


def role_in_words(role: str) -> str:
    stem = role.rstrip("0123456789")
    text = IN_WORDS.get(stem, stem.replace("_", " "))
    if stem == role:
        return text
    return f"{text}{' ' if stem in BY_THRESHOLD else ', group '}{role.removeprefix(stem)}"


_USUAL = {
    "A row for each arm": ["study", "treatment", *VALUES],
    "A row for each patient": ["time", "event", "censored"],
    "An ordered outcome, from its easiest threshold": [f"threshold{place}" for place in range(1, 7)],
    "About a study": ["covariate", "outcome", "randomised", *TOPICS],
    "Two groups in a row": [f"{role}{group}" for group in (1, 2) for role in OF_EACH_GROUP],
    "A published effect": ["effect", *words.RATIO_NAMES, "lower", "upper"],
}
_LISTED = {"threshold"}.union(*_USUAL.values())
ROLE_MENU = _USUAL | {"Other": [role for role in words.ROLES if role not in _LISTED]}
