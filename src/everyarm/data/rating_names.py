"""The headers and the words in which reviewers rate a study's risk of bias and its indirectness."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

from everyarm.core.numbers import is_missing

Topic = Literal["rob", "indirectness"]
TOPICS: dict[Topic, str] = {"rob": "risk of bias", "indirectness": "indirectness"}
UNRATED, LOW, SOME, HIGH = range(4)
LEVELS = "no rating", "low", "some concerns", "high"

WORDS = {
    **dict.fromkeys(("no information", "ni", "not assessed", "not rated", "not applicable", "no rating"), UNRATED),
    **dict.fromkeys(("1", "l", "low", "no concerns", "no concern"), LOW),
    **dict.fromkeys(("2", "m", "u", "sc", "some", "some concerns", "some concern", "moderate", "unclear"), SOME),
    "medium": SOME,
    **dict.fromkeys(("3", "h", "high", "major concerns", "major concern"), HIGH),
}
OF_ROBINS = dict.fromkeys(("serious", "critical"), HIGH)  # of indirectness, GRADE's "serious" would be only SOME

ROB2_DOMAINS = {
    "1": "Randomisation",
    "2": "Deviations",
    "3": "Missing data",
    "4": "Measurement",
    "5": "Reported result",
}
OF_ROB2_WORKBOOK = re.compile(r"(?i)(?:(\w+)\.0 )?assessor.?s (?:overall )?judge?ment")
OF_REVMAN = re.compile(r"(?i)domain \(judge?ment\):? *(.+)")
REMARK = re.compile(r"(?i)support|note|comment|reason|rationale|justif|quote|direction")
WITH_TOPIC = re.compile(r"(?i)(?P<topic>rob|risk.of.bias|indirectness)(?:[\s._:(-]+|(?=\d))(?P<label>.+?)")
ENDS_WITH_TOPIC = re.compile(r"(?i)(?P<label>(?!low|high|unclear).+?)[\s._:-]+(?P<topic>rob|risk.of.bias|indirectness)")
OF_NO_PART = re.compile(r"(?i)rating|judge?ment|assessment|cochrane|2\.0")  # as in rob_rating
OVERALL = re.compile(r"(?i)(overall[\W_]*)?(rob ?2?|risk|(risk.of.)?bias|risk.of.bias.judge?ment|judge?ment|rating)?")
NUMBERED_DOMAIN = re.compile(r"(?i)(d|domain|rob)[ ._]?(\d[ab]?|s)(?![^\W_]).*")
NAMED_DOMAIN = re.compile(
    r"(?i)bias|sequence|allocation|conceal|blind|masking|outcome.data|attrition|missing|selecti|reporting|random|deviation"
    r"|reported.result|measurement|confounding|classification|performance(?!.status)|detection|^other\b"
)
OF_PICO = re.compile(r"(?i)population|intervention|comparator|setting|^outcomes?$")  # the domains of indirectness
OPTIONAL_DOMAIN = re.compile(r"(?i)(d|domain)[ ._]?(1b|s)\b.*")  # of cluster and crossover trials


class Meaning(NamedTuple):
    """Of a column's header."""

    topic: Topic
    domain: str = ""  # blank for the study's overall rating
    is_sure: bool = True  # or else it rates nothing unless its cells and its neighbours show that it does

    @property
    def is_overall_bias(self) -> bool:
        return self.topic == "rob" and not self.domain


@lru_cache(maxsize=1024)  # a column repeats a few words
def level_of(text: str, topic: Topic) -> int | None:
    """None for a word that is no rating."""
    plain = " ".join(unicodedata.normalize("NFKC", text).replace("_", " ").casefold().split())
    word = re.sub(r"( risk( of bias)?| indirectness|\.0)$", "", plain.rstrip("."))
    if is_missing(plain):
        return UNRATED
    return WORDS.get(word, OF_ROBINS.get(word) if topic == "rob" else None)


def _domain(label: str) -> str:
    is_overall = OF_NO_PART.fullmatch(label) or (OVERALL.fullmatch(label) and "overall" in label.casefold())
    return "" if is_overall else re.sub(r"[._]+", " ", label).strip()


def names_a_domain(label: str) -> bool:
    """Unlike "death" in rob_death, which may rate another outcome."""
    return len(label) == 1 or any((NUMBERED_DOMAIN.fullmatch(label), NAMED_DOMAIN.search(label), OF_PICO.search(label)))


def meaning_of(header: str) -> Meaning | None:
    if re.fullmatch(r"(?i)(overall[\W_]*)?indirectness", header):
        return Meaning("indirectness")
    if re.fullmatch(r"(?i)(overall[\W_]*)?(rob|risk.?of.?bias|robins.?[ie])|overall[\W_]*(bias|rob ?2)", header):
        return Meaning("rob")
    if found := OF_ROB2_WORKBOOK.fullmatch(header):
        return Meaning("rob", ROB2_DOMAINS.get(found[1], f"D{found[1]}") if found[1] else "")
    if found := OF_REVMAN.fullmatch(header):
        return Meaning("rob", _domain(found[1]))
    if REMARK.search(header):
        return None
    if found := WITH_TOPIC.fullmatch(header) or ENDS_WITH_TOPIC.fullmatch(header):
        topic: Topic = "indirectness" if found["topic"].casefold() == "indirectness" else "rob"
        label = found["label"] if "(" in found["label"] else found["label"].removesuffix(")")
        return Meaning(topic, _domain(header if label.isdigit() else label))
    if OVERALL.fullmatch(header) and header.casefold() not in ("", "risk", "rating"):
        return Meaning("rob", is_sure=False)
    if NUMBERED_DOMAIN.fullmatch(header) or NAMED_DOMAIN.search(header):
        return Meaning("rob", _domain(header), is_sure=False)
    return None
