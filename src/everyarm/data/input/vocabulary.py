"""The headers that other tools and their users write, by the role that each plays."""

import re
import unicodedata
from dataclasses import dataclass, field

TYPOGRAPHY = str.maketrans("‘’“”‐–—−", "''\"\"----", "\u00ad\u200b\ufeff")


def key_of(header: str) -> str:
    """A header without its case and punctuation, so that `T.1`, `t[,1]` and `t..1.` are one."""
    return "#" if header.startswith("# ") or header.casefold() == "#id" else re.sub(r"[^\w%#]|_", "", header.casefold())


def plain_form(label: str) -> str:
    """A label without the differences that word processors make and readers cannot see."""
    if not label.isascii():
        label = unicodedata.normalize("NFKC", label).translate(TYPOGRAPHY)
    return " ".join(label.split()).rstrip(".") or label


def _names(**roles: str) -> dict[str, tuple[str, ...]]:
    return {role: tuple(names.split()) for role, names in roles.items()}


# Where a file has several headers for a label, the first listed wins.
OF_STUDY = _names(
    study=(
        "studlab study studyname studylabel studyc trial trialname studyid trialid sid studyn author authors id "
        "name studynumber #"
    ),
    follow_up="followup folup",
    randomised="randomised randomized",
    design_effect="designeffect deff",
    arm_count="na narms",
    baseline_variance="v",
    outcome="outcome endpoint outcomename",
)
OF_ARM = _names(
    treatment="treatment treatmentname treat trtc trt intervention arm tid trtn t",
    events="events event responders r cases",
    non_events="nonevents",
    n="n samplesize total patients participants",
    fraction="eventsn eventstotal eventtotal rn nn",
    exposure="exposure persontime personyears patientyears py e",
    time="time",
    mean="mean",
    y="y",
    estimate="estimate",
    difference="diff difference",
    sd="sd stddev stdev standarddeviation",
    se="se stderr stderror standarderror sem sediff",
    variance="variance var",
    lower="lower lowerci cilower lci lcl lowerlimit lower95%ci lower95% 95%cilower cistart lb ll",
    upper="upper upperci ciupper uci ucl upperlimit upper95%ci upper95% 95%ciupper ciend ub ul",
    interval="95%ci ci ci95",
)
SPREADS = ("se", "variance", "lower", "upper", "interval")
RATIOS = {
    "or": "OR",
    "oddsratio": "OR",
    "rr": "RR",
    "riskratio": "RR",
    "hr": "HR",
    "hazardratio": "HR",
    "irr": "IRR",
    "rateratio": "IRR",
}
DIFFERENCES = {"md": "MD", "smd": "SMD", "rd": "RD"} | {
    log + key: name for key, name in RATIOS.items() for log in ("log", "ln")
}
OF_CONTRAST = {role: OF_ARM[role] for role in SPREADS} | {
    "effect": ("effect", "te", "yi", *DIFFERENCES, *(f"{key}95%ci" for key in ("md", "smd", "rd"))),
    "ratio": ("ratio", *RATIOS, *(f"{key}95%ci" for key in RATIOS)),
    "se": (*OF_ARM["se"], "sete", "sei"),
    "log_se": ("logse", "selog", *(f"se{key}" for key in DIFFERENCES if key.startswith("l"))),
    "variance": (*OF_ARM["variance"], "vi"),
}
LABELS = ("study", "treatment", "treatment1", "treatment2", "randomised", "outcome")
ROLES = {**OF_STUDY, **OF_ARM, **OF_CONTRAST}


@dataclass(frozen=True)
class TwoGroups:
    """A layout with one row for each comparison, whose effect is the first group minus the second."""

    name: str
    signs: tuple[str, ...]  # any one of these headers marks it
    arms: dict[str, tuple[str, ...]]  # for each role, the first group's header and the second's
    contrast: dict[str, tuple[str, ...]] = field(default_factory=dict)
    outcome: tuple[str, ...] = ()  # the headers that together say which analysis a row belongs to
    zero_is_unused: bool = False


def _suffixed(first: str, second: str, **stems: str) -> dict[str, tuple[str, ...]]:
    return {role: (stem + first, stem + second) for role, stem in stems.items()}


META_STEMS = {"events": "event", "n": "n", "mean": "mean", "sd": "sd", "exposure": "time"}
TWO_GROUPS = (
    TwoGroups(
        "RevMan Web",
        ("experimentaln", "givmean"),
        {
            role: (f"experimental{word}", f"control{word}")
            for role, word in {"events": "cases", "n": "n", "mean": "mean", "sd": "sd"}.items()
        },
        _names(effect="givmean", se="givse", observed_less_expected="oe", variance="variance"),
        ("analysisgroup", "analysisnumber"),
        zero_is_unused=True,
    ),
    TwoGroups(
        "RevMan 5",
        ("comparisonnumber",),
        _suffixed("1", "2", events="events", n="total", mean="mean", sd="sd"),
        _names(displayed="effectestimate", se="se"),
        ("comparisonnumber", "outcomenumber"),
        zero_is_unused=True,
    ),
    TwoGroups("metafor", ("ai",), _names(events="ai ci", non_events="bi di", n="n1i n2i")),
    TwoGroups("metafor", ("m1i", "x1i"), _suffixed("1i", "2i", mean="m", sd="sd", n="n", events="x", exposure="t")),
    TwoGroups("meta", ("evente", "meane"), _suffixed("e", "c", **META_STEMS)),
    TwoGroups("netmeta", ("sete",), _suffixed("1", "2", **META_STEMS), _names(effect="te", se="sete")),
)
PAIRED_TREATMENTS = (
    ("treatment1", "treatment2"),
    ("treat1", "treat2"),
    ("treatment", "comparator"),
    ("treatment", "versus"),
    ("trt1", "trt2"),
    ("t1", "t2"),
)
STATA_STUBS = _names(n="total n", exposure="exposure py", events="events event d r e x", mean="mean m y", sd="sd s")

# The sets of roles that make each kind of arm, in order of preference.
ARM_FORMS = (
    ("binary", {"events", "n"}),
    ("binary", {"events", "non_events"}),
    ("binary", {"fraction"}),
    ("count", {"events", "exposure"}),
    ("continuous", {"mean", "sd", "n"}),
    ("continuous", {"mean", "se", "n"}),
    ("continuous", {"mean", "lower", "upper", "n"}),
    ("estimate", {"mean", "se"}),
    ("estimate", {"mean", "lower", "upper"}),
    ("estimate", {"estimate", "se"}),
    ("estimate", {"estimate", "lower", "upper"}),
    ("contrast", {"difference", "se"}),
)
CONTRAST_FORMS = tuple(
    ("contrast", roles)
    for roles in (
        {"effect", "se"},
        {"effect", "log_se"},
        {"effect", "variance"},
        {"effect", "lower", "upper"},
        {"ratio", "lower", "upper"},
        {"ratio", "log_se"},
        {"observed_less_expected", "variance"},
        {"displayed", "se"},
    )
)
