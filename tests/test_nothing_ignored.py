"""Every column and option, crossed with every analysis: it is used, refused or named in a note. Data are simulated."""

import inspect
from functools import cache, partial

import numpy as np
import pytest
from helpers import command_here, refused, simulated

import everyarm as ea
from everyarm.core.spec import options_of
from everyarm.readers.spec import ReadSpec
from everyarm.reports.cautions import warnings_of
from everyarm.reports.spec import FilesSpec, FolderSpec, PartsSpec, SettingsFileSpec, TitleSpec

pytestmark = pytest.mark.usefixtures("short_runs", "shared_work", "no_threads")
DESIGNS = ["AB", "AB", "AB", "AB", "AC", "AC", "BC", "ABC", "A", "A", "B"]
ANALYSES = {
    "nma": ea.nma,
    "bayes": partial(ea.bayes, draws=50),
    "borrow": partial(ea.borrow, draws=50),
    "all": partial(ea.borrow, method="all", draws=50),
    "tipping": partial(ea.tipping, draws=50),
    "analyze": partial(ea.analyze, better="lower", draws=50),
}
ALSO_NAMED_BY = {"at": "age", "baseline_risk": "baseline risk", "until": "extrapolated", "cycle": "extrapolated"}
FATES = {"u": "used", "n": "noted", "r": "refused"}

# A letter for each of ANALYSES, in order. A dash says that the function has no such keyword.
COLUMNS = [
    ("binary", "follow_up", "by arm", "uuuuuu"),
    ("binary", "follow_up", "by study", "uuuuuu"),
    ("binary", "follow_up", "in some studies", "uurrru"),
    ("binary", "follow_up", "constant", "nnnnnn"),
    ("continuous", "follow_up", "by arm", "nnnnnn"),
    ("continuous", "follow_up", "by study", "nnnnnn"),
    ("count", "follow_up", "by study", "nnnnnn"),
    ("binary", "randomised", "no for one", "uuuuuu"),
    ("binary", "design_effect", "by study", "uuuuuu"),
    ("continuous", "design_effect", "by study", "uuuuuu"),
    ("count", "design_effect", "by study", "uuuuuu"),
    ("binary", "weight", "by study", "nnnnnn"),
]
OPTIONS = [
    ("binary", {"measure": "RR"}, "uuuuuu"),
    ("binary", {"measure": "MD"}, "rrrrrr"),
    ("binary", {"reference": "B"}, "uuuuuu"),
    ("binary", {"level": 0.8}, "uuuuuu"),
    ("binary", {"effects": "common"}, "uuuuuu"),
    ("binary", {"estimator": "dl"}, "u----u"),
    ("binary", {"heterogeneity": "unstructured"}, "u----u"),
    ("binary", {"baseline": "random"}, "u----u"),
    ("binary", {"likelihood": "conditional"}, "u----u"),
    ("binary", {"correction": "always"}, "u----u"),
    ("continuous", {"correction": "always"}, "n----n"),
    ("binary", {"interval": "wald"}, "u----u"),
    ("binary", {"covariates": "age"}, "uuuuuu"),
    ("binary", {"slopes": "separate"}, "nn---n"),
    ("binary", {"at": {"age": 50}}, "rr---n"),
    ("binary", {"link": "probit"}, "ruuuuu"),
    ("binary", {"outcome_type": "mortality"}, "uuuuuu"),
    ("binary", {"outcome_type": "mortality", "comparison_type": "other-drug"}, "uuuuuu"),
    ("binary", {"comparison_type": "other-drug"}, "rrrrrr"),
    ("continuous", {"outcome_type": "mortality"}, "rrrrrr"),
    ("continuous", {"link": "logit"}, "rrrrrn"),
    ("binary", {"components": "+", "inactive": "B", "reference": "Placebo"}, "uu---u"),
    ("binary", {"inactive": "Placebo"}, "rr---r"),
    ("binary", {"interactions": "B + C", "combinations": "B + C"}, "rr---r"),
    ("binary", {"classes": "age", "class_effects": "equal"}, "-r---n"),
    ("binary", {"dose": "emax", "doses": {"B": [1]}}, "-r---n"),
    ("binary", {"alpha": 0.5}, "--uuuu"),
    ("binary", {"bias": 2}, "--uuuu"),
    ("binary", {"method": "bglmm1"}, "--u-uu"),
    ("binary", {"priors": "published"}, "-urrru"),
    ("binary", {"prior": "tau=half-normal(0.1)"}, "-uuuuu"),
    ("binary", {"prior": "sd=half-normal(0.1)"}, "-rruru"),
    ("binary", {"prior": ["bias=normal(0, 1)", "commensurate_sd=half-normal(1)"]}, "-rrrrn"),
    ("binary", {"threshold": 0.6}, "----uu"),
    ("binary", {"chains": 2}, "-uuuuu"),
    ("binary", {"draws": 60}, "-uuuuu"),
    ("binary", {"seed": 1}, "-uuuuu"),
    ("binary", {"better": "higher"}, "-----u"),
    ("binary", {"baseline_risk": 0.1}, "-----u"),
    ("binary", {"baseline_risk": 30}, "-----n"),
    ("binary", {"primary": "bayesian"}, "-----u"),
    ("binary", {"focus": "C"}, "-----u"),
    ("binary", {"focus": "Z"}, "-----r"),
    ("binary", {"subgroup": "age"}, "-----u"),
    ("binary", {"order": ["C", "B", "Placebo"]}, "-----u"),
    ("binary", {"important": 1.2}, "-----u"),
    ("binary", {"rule": "highest", "baselines": 0.1}, "-----n"),
    ("binary", {"runs": 10}, "-----u"),
    ("binary", {"until": 60, "family": "weibull", "treatment_effect": "wanes", "waning": (1, 2)}, "-----n"),
    ("binary", {"life_table": "a.csv", "age": 60, "women": 0.5, "time_unit": "days", "cycle": 1}, "-----n"),
    ("binary", {"horizon": 12}, "nnnnnn"),
    ("binary", {"hazards": "fractional", "powers": 1, "cuts": 6, "population": "S1", "times": 6}, "-n---n"),
]


def arms_of(kind):
    arms = simulated(4, DESIGNS, kind=kind, tau=0.5).replace({"treatment": {"A": "Placebo"}})
    return arms.assign(age=40 + arms.study.str[1:].astype(int) * 7 % 23)


def numbers_in(value):
    """Leaving out what only repeats the input."""
    if isinstance(value, dict):
        echoes = "model", "settings", "data", "risks_for", "estimand_details", "threshold"
        return [number for key, item in value.items() if key not in echoes for number in numbers_in(item)]
    if isinstance(value, list):
        return [number for item in value for number in numbers_in(item)]
    return [value] if isinstance(value, int | float) else []


def run(analysis, arms, **options):
    """Its numbers, and what it says."""
    result = ANALYSES[analysis](ea.read(arms), **options)
    if analysis != "analyze":
        return numbers_in(result.to_dict()), set(result.notes)
    outcome = result.outcomes["Outcome"]
    # A part that is refused is named in a warning, and its absence is no use of anything.
    parts = {
        name: numbers_in(part)
        for name, part in result.to_dict()["outcomes"]["Outcome"].items()
        if name in ("nma", "bayes", "borrow", "tipping")
    }
    repeating = "borrow differences", "comparisons"  # the input, and other tables
    parts |= {name: numbers_in(table.records()) for name, table in outcome.tables.items() if name not in repeating}
    parts["runs"] = [len(outcome.draws)] if outcome.draws else []
    if len(outcome.network_fits) < 2:  # another model then stands in, or fewer are set side by side
        parts = {name: part for name, part in parts.items() if name in outcome.fits}
    notes = {note for fit in outcome.fits.values() for note in fit.notes}
    return {name: part for name, part in parts.items() if part}, notes | set(warnings_of(outcome))


@cache
def plain_run(analysis, kind):
    return run(analysis, arms_of(kind))


def fate(analysis, kind, arms, names, **options):
    before, said_before = plain_run(analysis, kind)
    try:
        after, said = run(analysis, arms, **options)
    except ea.InputError:
        return "refused"
    if any(after[part] != before.get(part) for part in after) if analysis == "analyze" else after != before:
        return "used"
    return "noted" if any(name in note for note in said - said_before for name in names) else "ignored"


@pytest.mark.parametrize(("kind", "column", "pattern", "fates"), COLUMNS)
def test_no_column_is_ignored(kind, column, pattern, fates):
    arms = arms_of(kind)
    by_study = 1 + arms.study.str[1:].astype(int) % 3
    values = {
        "by arm": np.where(arms.treatment == "B", 2, 1),
        "by study": by_study,
        "in some studies": by_study.where(arms.study != "S1"),
        "constant": 12,
        "no for one": np.where(arms.study == "S0", "no", "yes"),
    }
    found = [
        fate(analysis, kind, arms.assign(**{column: values[pattern]}), [column, "ollow-up"]) for analysis in ANALYSES
    ]
    assert found == [FATES[letter] for letter in fates]


@pytest.mark.parametrize(("kind", "options", "fates"), OPTIONS, ids=str)
def test_no_option_is_ignored(kind, options, fates):
    expected = {analysis: FATES[letter] for analysis, letter in zip(ANALYSES, fates) if letter != "-"}
    names = [*options, *(ALSO_NAMED_BY[name] for name in options if name in ALSO_NAMED_BY)]
    assert {analysis: fate(analysis, kind, arms_of(kind), names, **options) for analysis in expected} == expected


@pytest.mark.parametrize("at", range(len(ANALYSES)), ids=ANALYSES)
def test_the_table_has_every_option(at):
    analysis = list(ANALYSES)[at]
    keywords = set(inspect.signature(ANALYSES[analysis]).parameters) - {"data", "sources", "progress"}
    keywords -= options_of(ReadSpec, FilesSpec, PartsSpec, TitleSpec, SettingsFileSpec, FolderSpec).keys() - {"measure"}
    keywords -= {"outcome_name", "figures", "previous", "judgements", "patients"}  # which change no number
    covered = {name for _, options, fates in OPTIONS if fates[at] != "-" for name in options}
    assert keywords - covered == ({"method"} if analysis == "all" else set())


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"covariates": "age"}, 'not adjusted for "age"'),
        ({"effects": "common"}, "`effects` does not reach"),
        ({"baseline_risk": 0.1}, "baseline risk does not reach"),
    ],
)
def test_a_report_says_what_does_not_reach_borrowing(options, named):
    numbers, said = run("analyze", arms_of("binary"), method="hcp", **options)
    assert numbers["borrow"] == numbers_in(ANALYSES["borrow"](arms_of("binary"), method="hcp").to_dict())
    assert named in " ".join(said)


@pytest.mark.parametrize("options", [{"method": "bp"}, {"threshold": 0.6}])
def test_a_report_says_what_needs_single_arm_studies(options):
    report = ea.analyze(simulated(designs=["AB"] * 3), **options)
    assert f"`{next(iter(options))}` went unused" in " ".join(warnings_of(report.outcomes["Outcome"]))


@pytest.mark.parametrize("options", [{"effects": "common"}, {"likelihood": "conditional"}])
def test_an_estimator_that_cannot_apply_is_named(options):
    assert "`estimator` was not used" in " ".join(ea.nma(ea.read(simulated()), estimator="dl", **options).notes)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("bayes example:antiplatelet --runs 10", "runs"),
        ("bayes example:antiplatelet --predictive", "predictive"),
        ("borrow example:spondylitis --unanchored", "unanchored"),
        ("borrow example:spondylitis --method all --better lower", "better"),
        ("nma example:antiplatelet --at age=1 --at age=2", "age"),
        ("analyze example:antiplatelet --pdf", "pdf"),
        ("simulate --scenario S1 --exclude x", "exclude"),
        ("simulate --scenario S1 --reference treatment", "reference"),
    ],
)
def test_the_command_refuses_an_option_that_would_do_nothing(line, named):
    result = command_here(*line.split())
    assert result.returncode == 2
    assert named in result.stderr


@pytest.mark.usefixtures("no_workers")
def test_a_simulation_takes_the_measure_of_its_data_and_resumes_under_no_other(tmp_path):
    options = {"methods": "bp", "replicates": 1, "workers": 1, "out": tmp_path}
    truth = ea.simulate(like=ea.read(arms_of("binary"), measure="RD"), **options).summary().set_index("estimand").truth
    assert truth["rd[B]"].iloc[0] == pytest.approx(truth["pi[B]"].iloc[0] - truth["pi[Placebo]"].iloc[0])
    assert "other settings" in refused(ea.simulate, like=ea.read(arms_of("binary")), **options)
