"""The properties that docs/architecture.md promises. Data are simulated."""

from graphlib import TopologicalSorter

import grimp
import pytest
from helpers import VARIED_FITS, contrasts, simulated, trials, varied_fit

import everyarm as ea
from everyarm.checks.catalogue import CHECKS, applicable
from everyarm.checks.check import Check
from everyarm.checks.methods import methods_of
from everyarm.core.tables import Table
from everyarm.families.scales import LOG_ODDS
from everyarm.render.grids import grid
from everyarm.reports.concluding import findings_of
from everyarm.reports.findings import Clash, Comparison, Consistency
from everyarm.reports.wording import worded
from everyarm.results.absolute import absolute_table


def test_no_import_goes_round_in_a_circle():
    """Those inside functions and under TYPE_CHECKING count too. The package itself only names its lazy exports."""
    graph = grimp.build_graph("everyarm", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 100  # it raises CycleError, and names the circle


def test_a_column_is_shown_by_its_type_and_not_by_its_name():
    columns = {
        "p": [0.25],
        "market_share": [0.25],
        "chance": [0.0001],
        "part": [0.25],
        "x": [0.0],
        "x_lower": [-1.0],
        "x_upper": [1.0],
    }
    types = {"p": "number", "market_share": "number", "chance": "p", "part": "share", "x": "ratio"}
    assert grid(Table("", columns, types)).rows == (("0.250", "0.250", "<0.001", "25.0%", "1.00 (0.37 to 2.72)"),)
    with pytest.raises(TypeError, match="chance"):
        Table("", {"chance": [0.1]}, {})


def test_effects_join_only_a_baseline_of_their_own_estimand():
    fit = varied_fit("nma")
    other = ea.nma(fit.source, covariates="region", at={"region": "west"})
    assert (fit.estimand.at, other.estimand.at) == ({"region": "east"}, {"region": "west"})
    for effects in other.relative, ea.nma(fit.source, covariates="region", measure="RR").relative:
        with pytest.raises(ValueError, match="cannot take effects"):
            absolute_table(effects, LOG_ODDS, fit.baseline)


def test_json_says_what_an_effect_estimates():
    found = varied_fit("bayes, derived").to_dict()
    assert found["estimand"] == "conditional"
    assert found["estimand_details"] == {
        "measure": "RR",
        "scale": "log",
        "kind": "conditional",
        "at": {"region": "east"},
        "population": 'patients like those in the trials of "Placebo" with region = east',
        "period": "at a follow-up of 12",
        "follow_up": 12,
        "model": "Bayesian network meta-analysis, random effects",
    }


@pytest.mark.parametrize("name", VARIED_FITS)
def test_notes_stay_sentences_and_have_their_codes_beside_them(name):
    fit = varied_fit(name)
    frames = [
        fit.effects(),
        fit.risks(),
        fit.ranks("lower"),
        *(getattr(fit, check.name)() for check in applicable(fit)),
    ]
    for held in fit.to_dict(), *(frame.attrs for frame in frames):
        assert [type(note) for note in held["notes"]] == [str] * len(held["notes"])
        assert [note["text"] for note in held["note_details"]] == held["notes"]
        assert all(note["code"].isidentifier() for note in held["note_details"])


def test_a_notes_severity_and_studies():
    fit = ea.bayes(trials(("B", 5, 50, 9, 50), ("B", 0, 50, 0, 50), ("C", 4, 50, 0, 50)), draws=10)
    by_severity = {
        severity: [note for note in fit.note_details if note["severity"] == severity]
        for severity in ("info", "warning", "error")
    }
    assert [note["code"] for note in by_severity["error"]] == ["not_converged"]
    assert "not estimable" in by_severity["warning"][0]["text"]
    assert ["T1"] in [note["studies"] for note in by_severity["info"]]


def test_findings_are_values():
    """Closed forms: one trial of each comparison, and a loop that fails to close by 10 standard errors or so."""
    data = contrasts(("B", "Placebo", -2, 0.5), ("C", "Placebo", 0.1, 0.5))
    found = findings_of(ea.report(ea.nma(data), better="lower").outcomes["Outcome"])
    b, c = (one for one in found if isinstance(one, Comparison))
    assert (b.treatment, b.versus, b.verdict, c.verdict) == ("B", "Placebo", "better", "unclear")
    assert (b.effect.estimate, b.effect.upper) == pytest.approx((-2, -2 + 1.959964 * 0.5))

    loop = contrasts(("B", "Placebo", 1, 0.1), ("C", "Placebo", 1, 0.1), ("C", "B", 2, 0.1))
    found = findings_of(ea.report(ea.nma(loop, effects="common")).outcomes["Outcome"])
    [consistency] = (one for one in found if isinstance(one, Consistency))
    assert (consistency.disagrees, consistency.tested, len(consistency.clashes)) == (True, 3, 3)


def test_among_many_tests_of_consistency_the_report_says_how_many_chance_would_give():
    clashes = (Clash("B", "A", 0.01),)
    assert "By chance alone, about 5 would" in worded(Consistency(0.4, False, 100, clashes, 0.5))
    assert "chance" not in worded(Consistency(0.4, False, 6, clashes, 0.5))


def test_a_check_needs_only_its_line_in_the_list(monkeypatch, tmp_path):
    def sizes(fit):
        return Table("Sizes", {"arms": [len(fit.data.study)]}, {"arms": "count"})

    def plot_sizes(fit, *, look):
        return look.panels(1, 1, 2).finished()

    added = Check(name="sizes", analysis="nma", title="Arms in all", run=sizes, plot=plot_sizes, section="diagnostics")
    for module in "checks.catalogue", "reports.document.parts":
        monkeypatch.setattr(f"everyarm.{module}.CHECKS", (*CHECKS, added))
    monkeypatch.setattr("everyarm.checks.methods.methods_of", methods_of.__wrapped__)  # which is cached
    fit = ea.nma(simulated(designs=["AB"] * 3))
    assert (fit.sizes().arms[0], len(fit.plot_sizes().axes)) == (6, 1)
    ea.report(fit, out=tmp_path)
    assert "Arms in all" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (tmp_path / "figures/sizes.svg").exists()
    assert ea.load(tmp_path).outcomes["Outcome"].fits["nma"].sizes().arms[0] == 6


def test_changing_what_a_fit_gave_does_not_change_the_fit():
    fit = ea.nma(simulated())
    before, frame = fit.to_dict(), fit.effects()
    fit.table("effects")["estimate"][:] = 0
    frame.loc[:, "p"] = 0.0
    assert fit.to_dict() == before
