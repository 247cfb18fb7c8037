"""The words that propose a role for a column, and the tests by which its values can rule that out."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from everyarm.core.arrays import Flags, Floats
from everyarm.readers import vocabulary as known


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _and_known(role: str, text: str = "") -> frozenset[str]:
    return _words(text) | {key for key in (known.ROLES | known.OF_MEDIANS)[role] if len(key) > 1 and "%" not in key}


# A header that has the words of several roles takes the first: "SE of the log HR" is a standard error.
WORDS_OF_ROLE = {
    "non_events": _and_known("non_events", "non not without neg negative nonevent nonresponders nonresponse noncases"),
    "lower_quartile": _and_known("lower_quartile"),
    "upper_quartile": _and_known("upper_quartile"),
    "minimum": _and_known("minimum"),
    "maximum": _and_known("maximum"),
    "iqr": _and_known("iqr"),
    "range": _and_known("range"),
    "lower": _and_known("lower", "low lo lwr lowerbound l95"),
    "upper": _and_known("upper", "high hi upr upperbound u95"),
    "se": _and_known("se", "stde"),
    "sd": _and_known("sd", "sdi std"),
    "variance": _and_known("variance"),
    "exposure": _and_known("exposure", "pyrs pyears pys ptyears persondays patientdays personmonths timeatrisk ti"),
    "effect": frozenset(known.MEASURE_WORDS) - known.RATIOS.keys() | _words("effect effectsize es te hedgesg cohensd"),
    "median": _and_known("median"),
    "mean": _words("mean means average avg mi m y"),
    "ratio": _and_known("ratio", "aor ahr"),
    "interval": _words("ci confidenceinterval"),
    "events": _and_known("events", "ev evt evts responder resp response responses xi pos positive r x d"),
    "n": _and_known(
        "n", "ni number num size sample pts subjects randomised randomized analysed analyzed itt denominator tot n"
    ),
    "time": _words("years time"),
}
MEASURES_BY_WORD = known.MEASURE_WORDS | {"aor": "OR", "ahr": "HR", "hedgesg": "SMD", "cohensd": "SMD"}
FILLERS = _words("of the in with per for at group groups arm arms value values count who had bound limit % adjusted")
LOOSE_LIMITS = _words("low lo high hi")  # beside a mean they may be its range
DOUBTFUL = _words("no free")  # "no events" can be their number, or those who had none

# What is counted in trials. Such a word heads events, and names their outcome.
CLINICAL_EVENT = re.compile(
    r"deaths?|dead|died|mortality|strokes?|exac(erbations?)?|relapse[sd]?|remi(ssions?|tters|tted)?|recurrences?"
    r"|bleed(s|ing)?|infect(ions?|ed)|fractures?|hosp(itali[sz](ations?|ed))?|(re)?admissions?|quit(ters)?|abstinent"
    r"|cured?|cures|healed|recovered|improved|success(es)?|failures?|pregnanc(y|ies)|complications?|s?aes?|adverse"
)
# With any other word, as in "prior stroke" or "bleeding (mL)", it is only a guess.
OF_CLINICAL_EVENTS = _words(
    "all cause any major minor serious severe clinical treatment complete partial fatal cardiovascular cv hospital "
    "overall by or and day days d week weeks w wk month months m year years"
)
# These are never the events unless the user says so, and they do not cast doubt on another column that is.
ATTRITION = re.compile(r"drop(outs?|ped)?|withdr[ae]w.*|los[st]|ltfu|miss(ing)?|discontinu.*|attrition")
# What describes the patients, or is no count. A header with such a word is never a result.
TRAITS = _words(
    "age sex gender male males female females men women bmi height baseline base dose dosage duration follow followup "
    "fu percent percentage pct prop proportion rate screened cluster clusters sites centres centers studies geometric "
    "prior previous history"
)
# Nor is one with such a word, unless it has a role's word too, as "mean at week 12" does.
FACTS = _words(
    "year yr date week weeks month months day days id code rob quality jadad country region weight p pvalue icc "
    "comment comments note notes remarks sessions visits corr correlation"
)

AVERAGED_TRAITS = _words("age bmi baseline")  # a bare "SD" after one is more likely its own
LIKE_POSITIONS = _words("arm group")  # which may only number each study's arms
STUDY_WORDS = _words(
    "study trial author authors reference ref citation paper publication article acronym rct nct source"
)
TREATMENT_WORDS = _words(
    "treatment treat trt tx intervention drug agent therapy regimen medication arm group condition"
)
LABEL_WORDS = _words("name names label id code first year short title and n number")  # which may stand beside either

# What tells one group's columns from another's. The shortest may be run into the rest of a header, as in xt and xc.
EXPERIMENTAL = _words("e t i ei ti exp expt trt treat tx int ig eg")
RUN_IN_TAGS = EXPERIMENTAL | _words("c ci cg con cont ctl ctrl control placebo treatment")
# Columns that differ by one of these are the same patients again, or a part of them.
OCCASIONS = _words(
    "pre post before after final end endpoint change wk week month day year visit all overall subgroup itt pp pain "
    "sleep function fatigue qol anxiety depression score"
)

# For each result, the other roles that are taken with it. Those after the bar can be guessed, though never taken.
COMPANIONS = {
    "events": "n non_events exposure time | n exposure non_events",
    "fraction": "|",
    "mean": "n sd se lower upper interval | n sd se lower upper",
    "mean_and_sd": "n | n",
    "mean_and_se": "n | n",
    "median": "n lower_quartile upper_quartile iqr minimum maximum range | n",
    "median_and_iqr": "n | n",
    "median_and_range": "n | n",
    "ratio": "se lower upper interval | lower upper log_se",
    "effect": "se variance lower upper interval | lower upper se variance",
}
# What a result with no telling header could be, given a column that has this role.
GUESSED_BESIDE = {"events": ("n", "non_events", "exposure"), "mean": ("sd", "se"), "effect": ("se", "variance")}

Values = Mapping[str, Floats]


def _is_whole(values: Floats) -> Flags:
    return (values >= 0) & (values % 1 == 0)


def _centre(values: Values) -> Floats:
    return next(values[role] for role in ("mean", "median", "ratio", "effect") if role in values)


def _positive(role: str) -> Callable[[Values], Flags]:
    return lambda values: ~(values[role] <= 0)


# For each role, the rows whose values suit it. A blank suits every role.
SUITS: dict[str, Callable[[Values], Flags]] = {
    "events": lambda values: _is_whole(np.nan_to_num(values["events"])) & ~(values["events"] > values.get("n", np.inf)),
    "non_events": lambda values: _is_whole(np.nan_to_num(values["non_events"])),
    "n": lambda values: _is_whole(np.nan_to_num(values["n"])) & ((values["n"] != 0) | (values.get("events", 0) == 0)),
    "lower": lambda values: ~(values["lower"] >= _centre(values)),
    "upper": lambda values: ~(values["upper"] <= _centre(values)),
    **{role: _positive(role) for role in ("sd", "se", "log_se", "variance", "exposure", "time", "ratio")},
}
# The share of rows that must suit. With the right word a few may not, and are then refused as the slips they are.
SUITED_IF_NAMED, SUITED_IF_GUESSED = 0.5, 0.9
CALENDAR_YEARS = 1900, 2100
