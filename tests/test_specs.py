"""Each option is declared once, and reaches Python, the command, the settings and the manual. Data are simulated."""

import dataclasses
import inspect
import json
import re
import tomllib
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from helpers import command_here, refused, simulated

import everyarm as ea
from everyarm.cli.commands import everyarm
from everyarm.cli.reference import reference

VERBS = ["read", "nma", "bayes", "borrow", "tipping", "simulate", "analyze", "report"]
ARMS = simulated(1, ["AB", "AB", "AB", "AC", "BC", "A", "B"])


@pytest.mark.parametrize("verb", VERBS)
def test_every_keyword_is_an_option_of_the_command(verb):
    options = everyarm.builders["check" if verb == "read" else verb]().options
    not_typed = "progress", "files", "outcomes", "scenarios", "adjustments", "figures", "like"
    for name, keyword in inspect.signature(getattr(ea, verb)).parameters.items():
        if keyword.kind is keyword.KEYWORD_ONLY and name not in not_typed:
            assert options[name].default == keyword.default


def test_the_manuals_list_of_options_is_current():
    page = Path(__file__).parents[1] / "docs" / "options.md"
    assert page.read_text(encoding="utf-8") == reference(), "run: python -m everyarm.cli.reference > docs/options.md"


@pytest.mark.parametrize("name", everyarm.builders)
def test_help_explains_each_option_without_the_papers(name):
    shown = " ".join(command_here(name, "--help").stdout.split())
    for option in everyarm.builders[name]().options.values():
        assert f"--{option.name.replace('_', '-')}" in shown
        assert len(option.about.split()) >= 8
        assert not re.search(r"τ|paper|Model \d", option.about)


def test_a_spec_is_frozen_checked_and_serialisable():
    spec = ea.bayes(ARMS.assign(age=ARMS.study.str[1]), covariates="age", at={"age": np.int64(2)}, reference="A").spec
    assert type(spec)(**json.loads(json.dumps(vars(spec)))) == spec
    assert "`chains` is 0" in refused(dataclasses.replace, spec, chains=0)
    with pytest.raises(dataclasses.FrozenInstanceError):
        spec.seed = 1


@pytest.mark.usefixtures("short_runs", "blank_figures")
def test_a_report_gives_each_option_to_its_fits_and_saves_it(tmp_path):
    options = {
        "estimator": "dl",
        "interval": "wald",
        "correction": "always",
        "link": "logit",
        "chains": 2,
        "alpha": 0.5,
        "bias": {"A": 2.0},
        "method": "hpp",
        "draws": 600,
    }
    outcome = ea.analyze(ARMS, out=tmp_path, **options).outcomes["Outcome"]
    for verb in "nma", "bayes", "borrow":
        own = {
            name: value for name, value in options.items() if name in inspect.signature(getattr(ea, verb)).parameters
        }
        own |= {"link": None} if verb == "nma" else {}  # which it takes only for an ordered outcome
        assert outcome.fits[verb].to_dict()["effects"] == getattr(ea, verb)(ARMS, **own).to_dict()["effects"]
    assert (outcome.tipping.model["link"], outcome.tipping.model["alpha"]) == ("logit", 0.5)
    assert options.items() <= tomllib.loads((tmp_path / "settings.toml").read_text()).items()
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "estimated by the method of DerSimonian and Laird 1986. Intervals are Wald intervals." in page
    assert "Hartung" not in page


@pytest.mark.parametrize("verb", ["nma", "bayes", "borrow", "tipping", "analyze"])
@pytest.mark.usefixtures("short_runs")
def test_every_verb_takes_a_path_or_any_table(verb, tmp_path):
    ARMS.to_csv(tmp_path / "arms.csv", index=False)
    options = {"exclude": pd.Series(["S0"])} | ({} if verb == "nma" else {"draws": 20, "chains": 1})

    def numbers(source):
        result = getattr(ea, verb)(source, **options)
        found = (result.outcomes["Outcome"].fits["borrow"] if verb == "analyze" else result).to_dict()
        assert 'Study "S0" was excluded on request.' in found["notes"]
        return found.get("effects") or found["ranges"]

    sources = [tmp_path / "arms.csv", ARMS, polars.from_pandas(ARMS), pyarrow.Table.from_pandas(ARMS)]
    assert [numbers(source) for source in sources] == [numbers(ea.read(ARMS))] * len(sources)


@pytest.mark.parametrize("verb", VERBS)
def test_a_wrong_type_for_any_option_is_refused_by_name(verb):
    function = getattr(ea, verb)
    given = () if verb == "simulate" else (ea.nma(ARMS) if verb == "report" else ARMS,)
    for name in function.options:
        for value in object(), [[1]], {"a": {"b": object()}}, b"text":
            assert name in refused(function, *given, **{name: value}) or name in ("outcomes", "scenarios")
    assert 'Did you mean "' in refused(function, *given, **{f"{next(iter(function.options))}s": 1})


@pytest.mark.parametrize(
    "source",
    [None, 3, {"study": ["A"]}, [[1, 2]], [], np.zeros((2, 2)), object()],
    ids=lambda source: type(source).__name__,
)
@pytest.mark.parametrize("verb", [*VERBS, "load", "example"])
def test_a_wrong_type_of_source_is_refused(verb, source):
    with pytest.raises(ea.InputError):
        getattr(ea, verb)(source)


def test_a_wrong_type_for_a_method_is_refused():
    nma, bayes = ea.nma(ARMS), ea.bayes(ARMS)
    methods = [
        nma.effects,
        nma.ranks,
        nma.risks,
        nma.funnel,
        nma.egger,
        nma.contributions,
        nma.compare,
        nma.table,
        nma.save,
    ]
    methods += [nma.plot_forest, nma.plot_ranks, nma.plot_studies, nma.plot_node_split, nma.data.to_csv]
    for method in *methods, bayes.economic_draws, bayes.save_draws, bayes.export_jags:
        for value in object(), {"a": 1}:
            with pytest.raises(ea.InputError):
                method(value)
    assert "`progress`" in refused(ea.nma, ARMS, progress=True)


def test_each_fit_has_only_its_own_methods():
    fits = {verb: getattr(ea, verb)(ARMS) for verb in ("nma", "bayes", "borrow")}
    owners = {
        "egger": "nma",
        "plot_funnel": "nma",
        "draws": "bayes borrow",
        "deviance": "bayes",
        "conflict": "borrow",
        "rct_only": "borrow",
        "node_split": "nma bayes",
    }
    for method, expected in owners.items():
        assert [verb for verb, fit in fits.items() if hasattr(fit, method)] == expected.split()
        assert [verb for verb, fit in fits.items() if method in dir(fit)] == expected.split()


def test_numbers_and_nothing_may_be_given_in_their_usual_forms():
    fit = ea.nma(ARMS, level=Decimal("0.9"), merge=[], at=None, covariates=[])
    assert (fit.level, fit.spec.changed()) == (0.9, {"level": 0.9})
    expected = fit.risks((0.2, 0.15, 0.26))
    for given in "0.2,0.15,0.26", np.array([0.2, 0.15, 0.26]), [Decimal("0.2"), 0.15, "0.26"]:
        assert fit.risks(given).equals(expected)
