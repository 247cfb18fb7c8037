"""The headers that other tools and their users write, by the role that each plays."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from everyarm.families.catalogue import MEASURES, VALUES
from everyarm.families.measures import MD, RR, SMD

TYPOGRAPHY = str.maketrans("‘’“”‐–—−", "''\"\"----", "\u00ad\u200b\ufeff")
STATED_LEVEL = re.compile(r"(?i)(?<![\d.,])([5-9]\d(?:[.,]\d+)?)\s*%[\s-]*(?:Cr?Is?\b|conf|cred|limits|interval)")
USUAL_LEVEL = 95.0


def key_of(header: str) -> str:
    """A header without its case and punctuation, so that `T.1`, `t[,1]` and `t..1.` are one."""
    if re.match(r"(?i)# (?!of\b|events|patients|participants|deaths|responders|randomi[sz]ed)|#id$", header):
        return "#"  # over the comments of a BUGS file
    return re.sub(r"\.a(?=\[|\.\.)|[^\w%#]|_", "", header.casefold())  # NICE marks the columns of arms with .a


def plain_form(label: str) -> str:
    """A label without the differences that word processors make and readers cannot see."""
    if label.isascii() and label.isalnum():
        return label
    if not label.isascii():
        label = unicodedata.normalize("NFKC", label).translate(TYPOGRAPHY)
    return " ".join(label.split()).rstrip(".") or label


def caseless(label: str) -> str:
    return plain_form(label).casefold()


def _names(**roles: str) -> dict[str, tuple[str, ...]]:
    return {role: tuple(names.split()) for role, names in roles.items()}


def _at_any_level(names: str, *others: str) -> str:
    """95% stands for whichever level a header states: see `at_usual_level`."""
    return " ".join([*(f"{name} 95%{name} {name}95%" for name in names.split()), *others])


# Where a file has several headers for a label, the first listed wins.
OF_STUDY = _names(
    study=(
        "studlab study studyname studylabel studyc trial trialname studyid trialid sid studyn author authors id "
        "name studynumber firstauthor studyorsubgroup metastudylabel rownames #"
    ),
    follow_up="followup folup",
    randomised="randomised randomized",
    design_effect="designeffect deff",
    arm_count="na narms",
    baseline_variance="v vararm1 varref",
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
    difference="diff diffs difference differences",
    sd="sd stddev stdev standarddeviation",
    se="se stderr stderror standarderror sem sei sediff sediffs",
    variance="variance var",
    lower=_at_any_level("lower lowerci cilower lowci cilow lci lcl lowerlimit cistart cilb lb ll", "lower95%ci"),
    upper=_at_any_level("upper upperci ciupper highci cihigh uci ucl upperlimit ciend ciub ub ul", "upper95%ci"),
    interval=_at_any_level("ci"),
)
# A family's column that is not listed above is known by its own name.
OF_ARM |= {column: (key_of(column),) for column in VALUES if column not in OF_ARM | OF_STUDY}
# These are known only when `column`, a reading or `aids` gives them the role. No header has such a key by itself.
PACKED = "mean_and_sd", "mean_and_se", "median_and_iqr", "median_and_range"  # several numbers in a cell
OF_MEDIANS = _names(
    median="median med",
    lower_quartile="q1 lowerquartile firstquartile p25 25% 25thpercentile iqrlower iqrlow lq",
    upper_quartile="q3 upperquartile thirdquartile p75 75% 75thpercentile iqrupper iqrhigh uq",
    iqr="iqr interquartilerange",
    minimum="min minimum rangelower rangelow rangemin",
    maximum="max maximum rangeupper rangehigh rangemax",
    range="range",
    median_and_iqr="medianiqr medianq1q3",
    median_and_range="medianrange medianminmax",
)
OF_TESTS = _names(  # of the difference between a study's two arms
    p_value="p pvalue pval pdiff",
    t_value="tvalue tval tstat tstatistic zvalue zstat zstatistic",
    difference_se="sediff diffse sedifference differencese semd mdse",
    difference_lower="difflower lowerdiff differencelower lowerdifference mdlower lowermd",
    difference_upper="diffupper upperdiff differenceupper upperdifference mdupper uppermd",
)
COUNTED_BY_ARM = _names(
    missing="missing nmissing miss lost nlost losttofollowup ltfu",
    clusters="clusters nclusters numberofclusters",
)
PROVENANCE = "population_adjustment"  # the header under which the canonical layout records one
DECLARED = _names(  # about a study. Each stays a covariate too
    icc="icc intraclustercorrelation intraclasscorrelation",
    cluster_size="clustersize meanclustersize averageclustersize",
    total_clusters="totalclusters clusterstotal",
    crossover="crossover design studydesign trialdesign",
    correlation="correlation corr withincorrelation",
    reverse="reverse reversescale flip",
    change="change changescore changefrombaseline scoretype valuetype",
    keep_apart="keepapart",
)


def given_key(role: str) -> str:
    return f"={key_of(role)}"


OF_ARM |= {role: (given_key(role),) for role in (*PACKED, *OF_MEDIANS, *COUNTED_BY_ARM, "sd_squared", "se_squared")}
SPREADS = ("se", "variance", "lower", "upper", "interval")
OTHER_NAMES_OF_RATIOS = {RR.name: ("relative risk",)}
RATIO_NAMES = [name for name, measure in MEASURES.items() if measure.is_ratio]
RATIOS = {
    key_of(header): name
    for name in RATIO_NAMES
    for header in (name, MEASURES[name].words, *OTHER_NAMES_OF_RATIOS.get(name, ()))
}
DIFFERENCES = {key_of(name): name for name in (MD.name, SMD.name, *MEASURES) if name not in RATIO_NAMES}
DIFFERENCES |= {log + key: name for key, name in RATIOS.items() for log in ("log", "ln")}
OF_CONTRAST = {role: OF_ARM[role] for role in SPREADS} | {
    "effect": ("effect", "te", "logte", "lnte", "yi", *DIFFERENCES, *(f"{key}95%ci" for key in ("md", "smd", "rd"))),
    "ratio": ("ratio", *RATIOS, *(f"{key}95%ci" for key in RATIOS)),
    "se": (*OF_ARM["se"], "sete"),
    "log_se": (
        "logse",
        "lnse",
        "selog",
        "seln",
        "selogte",
        "selnte",
        *(f"se{key}" for key in DIFFERENCES if key.startswith(("log", "ln"))),
    ),
    "variance": (*OF_ARM["variance"], "vi"),
    "observed_less_expected": ("oe", "ome"),
}
LABELS = ("study", "treatment", "treatment1", "treatment2", "randomised", "outcome")
SIZES = "size", "size1", "size2"  # of the arms that a published effect compares
WORDED = "crossover", "reverse", "change", "keep_apart", "p_value"  # not labels, but not plain numbers either
ROLES = {**OF_STUDY, **OF_ARM, **OF_CONTRAST} | {
    role: (given_key(role),) for role in (*OF_TESTS, *DECLARED, "threshold", "censored")
}
ROLES["event"] = ("event",)  # of a patient
VALUE_KEYS = frozenset(key for role, keys in ROLES.items() if role not in LABELS for key in keys)
# What else a column can stand for. `canonical` settles which it does.
STAND_INS = _names(
    y="mean",
    time="exposure",
    interval="lower upper",
    se="log_se",
    displayed="effect",
    mean_and_sd="mean sd",
    mean_and_se="mean se",
    median_and_iqr="median iqr",
    median_and_range="median minimum maximum",
    range="minimum maximum",
)


def with_stand_ins(roles: Iterable[str]) -> set[str]:
    return {meaning for role in roles for meaning in (role, *STAND_INS.get(role, ()))}


MEASURE_WORDS = {
    **RATIOS,
    **DIFFERENCES,
    **dict.fromkeys(("peto", "petoor", "petooddsratio"), "OR"),
    **dict.fromkeys(("wmd", "meandifference", "weightedmeandifference"), "MD"),
    **dict.fromkeys(("stdmeandifference", "standardisedmeandifference", "standardizedmeandifference"), "SMD"),
    "riskdifference": "RD",
    "incidencerateratio": "IRR",
}


def key_for_role(role: str) -> str:
    """A key by which the role is recognised, for one that `column` gives; it may end in an arm's number."""
    key = key_of(role)
    stem = key.rstrip("0123456789")
    keys = next((keys for name, keys in ROLES.items() if key_of(name) == stem), (stem,))
    return key if stem in keys else keys[0] + key.removeprefix(stem)


def at_usual_level(key: str) -> str:
    """The key of "90% CI lower" or "HR (99% CI)" as if it said 95%. The level itself is read from the header."""
    usual = re.sub(r"(?<!\d)([5-9]\d{1,2}%|[89]\d(?!\d))", "95%", key)
    return usual if usual in VALUE_KEYS else key


def names_a_value(key: str) -> bool:
    """Whether a header has the name of a role that numbers play, for a row or for one of its numbered arms."""
    return at_usual_level(key) in VALUE_KEYS | GROUP_KEYS or key.rstrip("0123456789") in VALUE_KEYS


def levels_in(text: str) -> set[float]:
    """The levels of the intervals that a title or a remark speaks of, in per cent."""
    return {float(digits.replace(",", ".")) for digits in STATED_LEVEL.findall(text)}


def measure_in(text: str) -> str | None:
    """The measure that a header or a cell names."""
    return MEASURE_WORDS.get(re.sub(r"\d+%?ci$", "", key_of(text)))


@dataclass(frozen=True)
class TwoGroups:
    """A layout with one row for each comparison, whose effect is the first group minus the second."""

    name: str
    signs: tuple[str, ...]  # any one of these headers marks it
    arms: dict[str, tuple[str, ...]]  # for each role, the first group's header and the second's
    contrast: dict[str, tuple[str, ...]] = field(default_factory=OF_CONTRAST.copy)
    outcome: tuple[str, ...] = ()  # the headers that together say which analysis a row belongs to


def _suffixed(first: str, second: str, **stems: str) -> dict[str, tuple[str, ...]]:
    return {role: (stem + first, stem + second) for role, stem in stems.items()}


METAFOR = _suffixed("1i", "2i", mean="m", sd="sd", n="n")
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
    ),
    TwoGroups(
        "RevMan 5",
        ("comparisonnumber",),
        _suffixed("1", "2", events="events", n="total", mean="mean", sd="sd"),
        _names(displayed="effectestimate", se="se", observed_less_expected="oe", variance="var variance"),
        ("comparisonnumber", "outcomenumber"),
    ),
    TwoGroups("metafor", ("ai",), METAFOR | _names(events="ai ci", non_events="bi di")),
    TwoGroups("metafor", ("m1i", "x1i"), METAFOR | _suffixed("1i", "2i", events="x", exposure="t")),
    TwoGroups("metafor", ("tpos",), _names(events="tpos cpos", non_events="tneg cneg", n="n1i n2i")),
    TwoGroups("meta", ("evente", "meane"), _suffixed("e", "c", **META_STEMS)),
    TwoGroups("netmeta", ("sete",), _suffixed("1", "2", **META_STEMS)),
)
GROUP_KEYS = frozenset(key for known in TWO_GROUPS for keys in known.arms.values() for key in keys)
PAIRED_TREATMENTS = (
    ("treatment1", "treatment2"),
    ("treat1", "treat2"),
    ("treatment", "comparator"),
    ("treatment", "versus"),
    ("trt1", "trt2"),
    ("t1", "t2"),
    ("arm1", "arm2"),
    ("intervention1", "intervention2"),
)
_NAMED = "(arm|group|name)?"
DESCRIBED_TREATMENTS = tuple(
    (re.compile(first), re.compile(second))
    for first, second in (
        (f"(treatment|treat|trt|intervention|experimental|drug){_NAMED}", f"(control|comparator|comparison){_NAMED}"),
        (
            "(treatment|treat|intervention|drug|arm|group)(name)?[a1]",
            "(treatment|treat|intervention|drug|arm|group)(name)?[b2]",
        ),
    )
)
# In an effect's header, what stands before "vs" or a minus.
FIRST_COMPARED = re.compile(r"(?i)([^\W_]+)(?:\s+(?:arm|group))?(?:[\s_]+(?:vs?\.?|versus|minus|over|[-−–/])[\s_]+\w)")
# The columns that meta's pairwise() makes. It copies those of its input too, which can look the same.
OF_PAIRWISE = "studlab", "treat1", "treat2", "TE", "seTE", *(stem + arm for stem in META_STEMS.values() for arm in "12")
# Keys that play no role, but hint at one.
CONTROL = re.compile(
    r"c|con|contr?|c(tr?|nt)l|ctr|cg|pbo|plac?|ref(erence)?|(control|comparator|comparison|placebo|sham|usual|standard).*"
)
LIKE_TREATMENT = re.compile(
    r"(drug|agent|therapy|regimen|medication|experimental|control|comparator)(name)?[12ab]?|(treat(ment)?|trt)(e|exp)"
    r"|(treat(ment)?|trt|intervention|arm)[12ab]"
)
NOT_RESULTS = re.compile(r"samplesize|^(mean)?age|sex|gender|male|^mf$")  # over cells such as 52/50
TIME_POINT = re.compile(r"\d+(h|d|w|m|y|hrs?|wks?|mos?|yrs?|hours?|days?|weeks?|months?|years?)|(w|wk|m|mo)\d+")
SIZE_OF_GROUP = re.compile(r"(?:n|total)(.+)|(.+?)(?:n|total)")
YES = frozenset({"1", "1.0", "yes", "y", "true", "t"})
NO = frozenset({"0", "0.0", "no", "n", "false", "f"})
SEXES = _names(male="male males men man m", female="female females women woman f")
SEX_OF = {word: sex for sex, spellings in SEXES.items() for word in spellings}
SEX_HEADERS = "sex", "gender"
# Not a first period alone, nor a parallel trial whose patients could switch.
CROSSOVER = re.compile(
    r"(?is)(?!.*(\bno[nt]?\b|noncross|parallel|first|1st|progress|switch|allowed|permitted)).*cross[- ]?over"
)
CLUSTERED = re.compile(r"(?is)(?!.*\bno[nt]?\b).*(cluster|\bc-?rct\b)")
CHANGE = re.compile(r"(?i)(mean )?change([ _]scores?|[ _]from[ _]baseline)?|cfb")
FINAL = re.compile(
    r"(?i)(final|end[- ]?point|post([- ]?(test|treatment|intervention))?|follow[- ]?up|raw)([ _](score|value)s?)?"
)
DIRECTION_KEYS = "direction", "higherisbetter", "higherbetter", "highbetter", "lowerisbetter", "lowerbetter", "better"
STATA_STUBS = _names(n="total n", exposure="exposure py", events="events event d r e x", mean="mean m y", sd="sd s")


def are_alike(name: str, keys: Iterable[str]) -> bool:
    """As "Pain" is with "Pain at 6 months"."""
    return bool(own := key_of(name)) and any(own in key or key in own for key in keys)
