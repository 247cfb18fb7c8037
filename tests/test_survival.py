"""Networks of times to an event. All the patients are simulated."""

import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import assert_follows, codes, command_here, example_frame, grid_cdf, league_of, note_of, refused
from jags import assert_agrees_with_jags, needs_jags
from scipy import optimize, special, stats

import everyarm as ea
from everyarm.analyses.bayes.hazards.population import evidence_ends
from everyarm.checks.catalogue import applicable
from everyarm.families.survival.summarising import summarised
from everyarm.plots.look import Look
from everyarm.plots.study_forest import by_study
from everyarm.reports.wording import sentences_of
from everyarm.reports.workbook import draws_of

EXAMPLE = example_frame("simulated-survival")
TRIALS = EXAMPLE[EXAMPLE.study != "Simulated 5"]
# One trial of three arms, in whole months so that there are many ties.
TIED = TRIALS.query("study == 'Simulated 3' or (study == 'Simulated 4' and treatment == 'Drug A')").assign(
    study="S", time=lambda rows: np.ceil(rows.time)
)
PUBLISHED = pd.DataFrame(
    {"study": ["P"], "treat1": "Drug C", "treat2": "Control", "HR": 0.5, "lower": 0.4, "upper": 0.625}
)


@cache
def smooth():
    return ea.bayes(TRIALS)


def exponential(seed, rates, patients=150, end=24.0):
    """`rates` are by study and treatment."""
    rng, tables = np.random.default_rng(seed), []
    for (study, treatment), rate in rates.items():
        time = rng.exponential(1 / rate, patients)
        rows = {"study": study, "treatment": treatment, "time": np.minimum(time, end), "event": 1 * (time < end)}
        tables.append(pd.DataFrame(rows))
    return pd.concat(tables)


def test_cox_its_test_and_restricted_means_are_those_of_r():
    """From coxph, cox.zph and survfit, in the R package survival 3.8-12."""
    league = league_of(ea.nma(TIED, effects="common"))
    pairs = [("Drug A", "Control"), ("Drug B", "Control"), ("Drug B", "Drug A")]
    variances = [0.01888015436, 0.01714341261, 0.01888015436 + 0.01714341261 - 2 * 0.00726311705]
    assert league.estimate[pairs[:2]].tolist() == pytest.approx([-0.404066187, -0.550955643], abs=1e-7)
    assert (league.se[pairs] ** 2).tolist() == pytest.approx(variances, rel=1e-6)
    [test] = ea.read(TIED).to_dict()["tables"]["proportional_hazards"]
    assert (test["chi2"], test["df"], test["p"]) == pytest.approx((7.09579017, 2, 0.0287851662), rel=1e-6)
    means = ea.nma(TIED, measure="RMST", horizon=24).data
    assert means["estimate"] == pytest.approx([11.6162036, 14.3847055, 14.8237410])
    assert means["se"] == pytest.approx([0.610177470, 0.707382500, 0.698279571])


def test_an_arm_without_events_gets_firths_estimate():
    """With n at risk in each arm throughout and d events in one, Firth's odds are (0 + ½)/(d + ½)."""
    rows = pd.DataFrame({"study": "S", "treatment": ["A"] * 5000 + ["B"] * 5000, "time": 9.0, "event": 0})
    rows.loc[:3, ["time", "event"]] = [[1, 1], [2, 1], [3, 1], [4, 1]]
    fit = ea.nma(rows, reference="A")
    assert fit.effects().estimate[0] == pytest.approx(0.5 / 4.5, rel=1e-3)
    assert note_of(fit, "times_penalised").studies == ("S",)


def test_curves_and_published_hazard_ratios_join():
    data = ea.read(TRIALS, PUBLISHED)
    for fit in ea.nma(data, effects="common"), ea.bayes(data, effects="common", hazards="proportional"):
        row = fit.effects().set_index("treatment").loc["Drug C"]
        assert (row.estimate, row.lower, row.upper) == pytest.approx((0.5, 0.4, 0.625), rel=0.015)
    fit = ea.bayes(data)
    assert fit.effects().extrapolated.tolist() == [False, False, True]
    assert fit.hazard_ratios(times=3).extrapolated.tolist() == [False, False, True]
    assert "hazard ratios alone link some" in refused(ea.bayes, data, hazards="fractional")


def test_a_horizon_is_within_every_arm_and_is_named_with_the_effect(tmp_path):
    assert 'Study "Simulated 4": "Drug A" was followed only to time 26.8' in refused(
        ea.nma, TRIALS, measure="RMST", horizon=30
    )
    fit = ea.nma(TRIALS, measure="RMST")
    (tmp_path / "fit.json").write_text(json.dumps(fit.to_dict()))
    fit.save(tmp_path / "fit.everyarm")
    for one in fit, ea.load(tmp_path / "fit.json"), ea.load(tmp_path / "fit.everyarm"):
        assert one.measure.words == "difference in restricted mean survival (to time 26.8)"


@pytest.mark.parametrize("measure", ["HR", "RMST"])
def test_the_checks_of_nma_run_even_without_the_rows(measure, tmp_path):
    fit = ea.nma(TRIALS, measure=measure)
    fit.save(tmp_path / "fit.everyarm")
    loaded, checks = ea.load(tmp_path / "fit.everyarm"), [check.name for check in applicable(fit)]
    assert {"node_split", "leave_one_out", "pairwise"} <= set(checks)
    assert [loaded.table(name).records() for name in checks] == [fit.table(name).records() for name in checks]


def test_a_sparse_posterior_is_that_of_the_conditional_likelihood():
    """Given an interval's events, those of one arm are binomial. The prior is N(0, 10²)."""
    rows = exponential(3, {("S", "A"): 0.05, ("S", "B"): 0.008}, patients=14)
    fit = ea.bayes(rows, hazards="proportional", effects="common", cuts=8, reference="A")
    grid = np.linspace(-12, 4, 4001)
    density = stats.norm.logpdf(grid, 0, 10)
    for start, end in (0, 8), (8, 24):
        at_risk = (rows.time.clip(start, end) - start).groupby(rows.treatment).sum()
        events = (rows.event * rows.time.between(start, end)).groupby(rows.treatment).sum()
        density += stats.binom.logpmf(events.B, events.sum(), special.expit(grid + np.log(at_risk.B / at_risk.A)))
    assert rows.event[rows.treatment == "B"].sum() <= 3
    assert_follows(fit.posterior["effect[B]"], grid_cdf(grid, np.exp(density)))


@needs_jags
@pytest.mark.parametrize("options", [{}, {"hazards": "fractional", "powers": 0}], ids=["smooth", "fractional"])
def test_jags_agrees_with_a_three_arm_trial_and_a_published_ratio(options, tmp_path):
    rows = pd.concat([TIED, TRIALS[TRIALS.study == "Simulated 1"]])
    data = ea.read(rows, PUBLISHED.assign(treat1="Drug A"))
    fit = ea.bayes(data, cuts=[4, 10, 20], prior={"tau": "half-normal(0.2)"}, **options)
    assert_agrees_with_jags(fit, tmp_path, 1500)


def test_a_polynomial_has_the_aic_and_ratios_of_a_direct_maximisation():
    rows, cuts = TRIALS[TRIALS.study == "Simulated 3"], np.array([0, 2, 5, 9, 14, 20, 30])
    fit = ea.bayes(rows, hazards="fractional", powers=[0.5, 0.5], effects="common", cuts=cuts)
    arms = [own for _, own in rows.groupby("treatment")]
    events = np.array([np.histogram(own.time[own.event == 1] - 1e-9, cuts)[0] for own in arms])
    exposure = np.array([np.diff([np.minimum(own.time, cut).sum() for cut in cuts]) for own in arms])

    def basis(times):
        return np.array([np.ones(len(times)), np.sqrt(times), np.sqrt(times) * np.log(times)])

    def misfit(both):
        fitted = exposure * np.exp(both.reshape(2, 3) @ basis((cuts[1:] + cuts[:-1]) / 2))
        return -stats.poisson.logpmf(events, fitted).sum()

    best = optimize.minimize(misfit, [-3, 0, 0] * 2, tol=1e-9)
    ratios = np.exp((best.x[3:] - best.x[:3]) @ basis(np.array([3.0, 12])))
    found = fit.powers(times=[3, 12]).set_index("powers").loc["0.5, 0.5"]
    assert [found.aic, *found.iloc[-2:]] == pytest.approx([2 * (best.fun + 6), *ratios], rel=1e-3)
    assert fit.hazard_ratios(times=[3, 12]).estimate.tolist() == pytest.approx(ratios, rel=0.02)


def test_the_sentence_on_tails_gives_the_range_of_the_table():
    fit = ea.bayes(TRIALS, hazards="fractional", effects="common")
    table = fit.powers(treatment="Drug A", times=40)
    close = table[table.above_best <= 5].iloc[:, 3]
    assert table.powers[0] == ", ".join(f"{power:g}" for power in fit.model["powers"])
    assert f"The {len(close)} best" in table.attrs["notes"][0]
    assert f"from {close.min():.2f} to {close.max():.2f} at time 40" in table.attrs["notes"][0]


def test_many_exponential_patients_give_the_closed_forms():
    """Survival is exp(−λt), the median log 2/λ, and the restricted mean (1 − S)/λ."""
    rates = {("S", "Control"): 0.1, ("S", "A"): 0.05, ("T", "A"): 0.02, ("T", "B"): 0.03, ("Registry", "A"): 0.08}
    data = ea.read(exponential(1, rates, patients=12_000))
    for population, true in ("S", np.array([0.05, 0.075, 0.1])), ("Registry", np.array([0.08, 0.12, 0.16])):
        fit = ea.bayes(data, effects="common", population=population, horizon=20, measure="RMST")
        means = -np.expm1(-20 * true) / true
        assert fit.survival(times=10).estimate.tolist() == pytest.approx(np.exp(-10 * true), abs=0.015)
        assert fit.medians().estimate.tolist() == pytest.approx(np.log(2) / true, rel=0.05)
        assert fit.rmst().estimate.tolist() == pytest.approx(means, rel=0.03)
        assert fit.effects().estimate.tolist() == pytest.approx(means[:2] - means[2], abs=0.25)
    assert fit.parameters().estimate[0] < 0.1  # the departures shrink, from a prior median of 0.67


def test_the_reference_curve_of_one_trial_has_greenwoods_error():
    rows = TRIALS[TRIALS.study == "Simulated 1"]
    own = ea.nma(rows, measure="RMST", horizon=24).data
    found = ea.bayes(rows, effects="common", horizon=24).rmst()
    assert found.estimate.tolist() == pytest.approx(own["estimate"], abs=0.35)
    assert found.se.tolist() == pytest.approx(own["se"], rel=0.1)


def test_a_delayed_effect_is_seen():
    ratios = smooth().hazard_ratios(times=[1, 12]).set_index(["treatment", "time"]).loc["Drug B"]
    assert ratios.lower[1] < 1 < ratios.upper[1]
    assert ratios.lower[12] < 0.45 < ratios.upper[12] < 1


@pytest.mark.parametrize(
    ("unit", "options"), [(30.4375, {}), (1 / 12, {}), (1, {"cuts": [3, 6, 12, 18, 24]}), (1, {"reference": "Drug B"})]
)
def test_the_unit_the_cuts_and_the_reference_barely_matter(unit, options):
    fit, times = ea.bayes(TRIALS.assign(time=unit * TRIALS.time), population="Simulated 1", **options), np.r_[2, 9, 20]
    ours, theirs = (
        one.table("hazard_ratios", times=at, reference="Control")
        for one, at in ((fit, unit * times), (smooth(), times))
    )
    assert np.abs(ours["estimate"] - theirs["estimate"]).max() < 0.4 * theirs["se"].min()
    assert ours["se"] == pytest.approx(theirs["se"], rel=0.12)
    if "reference" not in options:  # under which the population's own arm is another
        assert (fit.rmst(24 * unit).estimate / unit).tolist() == pytest.approx(smooth().rmst(24).estimate, abs=0.15)


def test_evidence_lasts_as_long_as_the_best_chains_shortest_trial():
    ends = {"AB": 30, "BC": 20, "AC": 10, "CD": 40}
    trials = [exponential(0, {(pair, one): 0.01 for one in pair}, 20, end) for pair, end in ends.items()]
    assert evidence_ends(ea.read(pd.concat(trials)))[0].tolist() == [np.inf, 30, 20, 20]


def test_what_is_beyond_the_evidence_is_marked_everywhere():
    """Drug B's trials end before 30 months, and Drug A's after 40."""
    fit = ea.bayes(TRIALS, horizon=36, times=[20, 36])
    assert fit.effects().extrapolated.tolist() == [False, True]
    for table in fit.rmst(), fit.risks(), fit.survival(times=36), fit.ranks("lower"):
        assert table.treatment[table.extrapolated].tolist() == ["Drug B"]
    marked = [name for name in fit.economic_draws(runs=10) if name.endswith(" extrapolated")]
    assert [name.split()[0] for name in marked] == ["log_HR[Drug", "risk[Drug", "survival[Drug", "log_HR[Drug"]
    assert all("Drug B" in name and "20" not in name for name in marked)
    solid = fit.plot_hazard_ratios().axes[1].lines[2].get_xydata()
    assert 27 < solid[np.isfinite(solid[:, 1]), 0].max() < 29
    assert "extrapolated" not in smooth().effects()


def test_the_draws_are_those_of_the_tables():
    draws, times = smooth().economic_draws(runs=2000), smooth().model["times"]
    for table, heading, scale in (
        (smooth().survival(), "survival", lambda x: x),
        (smooth().hazard_ratios(), "log_HR", np.exp),
    ):
        row = table.set_index(["treatment", "time"]).loc["Drug B", times[1]]
        found = scale(draws[f"{heading}[Drug B, {times[1]:g}]"].quantile([0.025, 0.5, 0.975]))
        assert found.tolist() == pytest.approx([row.lower, row.estimate, row.upper], rel=0.06)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"powers": 1}, "those of a fractional polynomial"),
        ({"hazards": "fractional", "powers": [1, 2, 3]}, "one or two"),
        ({"hazards": "fractional", "powers": [1, 2], "cuts": 6}, "events in too few intervals"),
        ({"cuts": [6, 3]}, "rising times"),
        ({"times": -1}, "not negative"),
        ({"population": "Simulated 9"}, "no study with patients' times"),
        ({"hazards": "smooth", "covariates": "year"}, "takes no `covariates`"),
        ({"link": "logit"}, "only the log link"),
        ({"measure": "OR"}, "give no odds ratio"),
        ({"prior": {"slope": "normal(0, 1)"}}, "no parameter"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, cause):
    assert cause in refused(ea.bayes, TRIALS, **options)


def test_covariates_and_components_get_two_stages():
    rows = TRIALS.assign(year=TRIALS.study.str[-1]).replace({"Drug B": "Drug A + B"})
    for options in {"covariates": "year"}, {"components": "+", "inactive": "Control"}:
        fit, frequentist = (verb(rows, effects="common", **options) for verb in (ea.bayes, ea.nma))
        assert fit.effects().estimate.tolist() == pytest.approx(frequentist.effects().estimate, rel=0.02)
        assert "two_stages" in codes(fit)


@pytest.mark.parametrize(("measure", "truth"), [("HR", np.log(0.5)), ("RMST", 9.024 - 6.988)])
def test_a_short_single_arm_curve_is_compared_over_the_same_time(measure, truth):
    """Hazards fall steeply, so the crude rate of a short study would be far too high. Time is warped by its square."""
    rates = {(study, name): 0.1 for study in "STUV" for name in ("Control", "Old")}
    rows = pd.concat([exponential(2, rates, 2000, 30), exponential(3, {("Alone", "New"): 0.05}, 2000, 12)])
    rows = rows.assign(time=rows.time**2) if measure == "HR" else rows
    found = ea.borrow(rows, measure=measure).table("effects").rows()[0]
    assert (found["treatment"], found["unanchored"]) == ("New", True)
    assert found["estimate"] == pytest.approx(truth, rel=0.12)


@pytest.mark.usefixtures("short_runs")
def test_a_bias_in_a_single_arm_curve_is_a_factor_on_its_hazard():
    rows = EXAMPLE.assign(treatment=EXAMPLE.treatment.mask(EXAMPLE.study == "Simulated 5", "New"))
    ranges = ea.tipping(rows).tables["bias"].frame().query("treatment == 'New'")
    assert (ranges.estimate * ranges.bias).tolist() == pytest.approx([ranges.estimate.iloc[1]] * 3, rel=0.06)
    assert "no model for times" in refused(ea.borrow, rows, method="hcp")
    assert "no model for times" in refused(ea.historical, rows)


@pytest.mark.usefixtures("short_runs", "blank_figures")
def test_a_report_of_a_chosen_model_of_hazards_takes_its_risks_from_the_curves(tmp_path):
    options = {"better": "lower", "focus": "Drug B", "important": "50 per 1000", "population": "Simulated 2"}
    report = ea.analyze(TRIALS.assign(rob="low"), hazards="fractional", horizon=33, out=tmp_path, runs=10, **options)
    outcome = report.outcomes["Outcome"]
    assert (outcome.primary.analysis, report.failed) == ("bayes", [])
    alive = outcome.primary.survival(times=33).set_index("treatment").estimate
    row = outcome.tables["focus"].frame().set_index("versus").loc["Drug A"]
    assert row.comparator_risk == pytest.approx(1000 * (1 - alive["Drug A"]))
    assert row.per_1000 == pytest.approx(1000 * (alive["Drug A"] - alive["Drug B"]), abs=8)
    assert "Control by extrapolation beyond the curves" in " ".join(sentences_of(outcome))
    drawn = {path.stem for path in tmp_path.rglob("*.svg")}
    assert {"kaplan-meier", "cumulative-hazards", "hazard-ratios", "survival", "powers"} <= drawn


@pytest.mark.usefixtures("short_runs")
def test_a_report_of_restricted_means_has_one_horizon():
    outcome = ea.analyze(TRIALS, measure="RMST", runs=10).outcomes["Outcome"]
    assert {fit.measure.horizon for fit in outcome.models.values()} == {26.8}
    assert (outcome.primary.analysis, outcome.failed) == ("nma", [])
    assert any(name.startswith("survival[") for name in outcome.curve_draws.columns)


def test_the_command_gives_the_tables_of_python():
    result = command_here("bayes", "example:simulated-survival", "--times", "6,12", "--show", "survival", "--json")
    assert json.loads(result.stdout)["tables"]["survival"] == smooth().table("survival", times=[6, 12]).records()


@pytest.mark.usefixtures("short_runs")
def test_a_scenario_of_restricted_means_turns_the_direction_round_and_one_of_waning_has_its_own_sheet():
    scenarios = {"Means": {"measure": "RMST"}, "Waning": {"treatment_effect": "wanes", "waning": (30, 40)}}
    rows, options = TRIALS[TRIALS.study == "Simulated 3"], {"until": 120, "family": "weibull", "cycle": 12, "runs": 5}
    outcome = ea.analyze(rows, better="lower", scenarios=scenarios, **options).outcomes["Outcome"]
    assert outcome.cases["Means"].better == "higher"
    assert "No conclusion changes" in " ".join(sentences_of(outcome))
    base, waning = (
        one.tables["extrapolation differences"]["estimate"][0] for one in (outcome, outcome.cases["Waning"])
    )
    assert base == ea.extrapolate(rows, until=120, family="weibull").differences().estimate[0] > waning
    assert {"draws, cycles", "scenario 2 draws, cycles"} <= dict(draws_of(outcome)).keys()
    assert "shorter time" in " ".join(ea.nma(TRIALS, measure="RMST").ranks("lower").attrs["notes"])


@pytest.mark.usefixtures("blank_figures")
def test_a_report_of_one_arms_curve_extrapolates_it(tmp_path):
    report = ea.analyze(EXAMPLE[EXAMPLE.study == "Simulated 5"], out=tmp_path)
    outcome = report.outcomes["Outcome"]
    assert set(outcome.extrapolation.conclusions) <= set(sentences_of(outcome))
    assert not outcome.omitted


def crossing_and_a_short_trial():
    """B's hazard ratio is 2.5 until time 4 and 0.3 afterwards."""
    rows = exponential(5, {("Long", "Control"): 0.06, ("Long", "B"): 0.15}, patients=600, end=40)
    later = (rows.treatment == "B") & (rows.time > 4)
    time = 4 + np.random.default_rng(6).exponential(1 / 0.018, later.sum())
    rows.loc[later, "time"], rows.loc[later, "event"] = np.minimum(time, 40), 1 * (time < 40)
    return pd.concat([rows, exponential(7, {("Short", "Control"): 0.06, ("Short", "C"): 0.06}, end=5)])


def test_a_ratio_that_changes_sides_and_a_short_horizon_are_said():
    report = ea.analyze(crossing_and_a_short_trial(), better="lower")
    fit = report.outcomes["Outcome"].fits["bayes"]
    assert 'when the evidence on "C" ends. The evidence on "B" lasts' in note_of(fit, "horizon_short")
    note = note_of(fit, "changes_sides")
    assert note in sentences_of(report.outcomes["Outcome"])
    said = [
        [float(number) for number in found] for found in re.findall(r"([\d.]+) \(.*?\) at time (\d+\.?\d*\b)", note)
    ]
    ratios, times = zip(*said)
    assert note.treatments == ("B", "Control")
    assert ratios == pytest.approx(fit.hazard_ratios(times).estimate[:2].tolist(), abs=0.006)
    assert ratios == pytest.approx((2.5, 0.3), rel=0.35)
    assert "changes_sides" not in codes(smooth())
    assert "changes_sides" in codes(ea.bayes(crossing_and_a_short_trial().query("study == 'Long'")))


def test_only_a_model_of_hazards_turns_published_ratios_into_restricted_means():
    fit = ea.bayes([TRIALS, PUBLISHED], measure="RMST", horizon=20, reference="Drug C")
    assert fit.rmst().set_index("treatment").extrapolated.to_dict() == {
        name: name == "Drug C" for name in fit.treatments
    }
    assert fit.effects().extrapolated.all()
    assert note_of(fit, "shape_borrowed").treatments == ("Drug C",)
    assert 'no curves for "P"' in refused(ea.borrow, [EXAMPLE, PUBLISHED])
    assert '"P" gives no curves' in refused(ea.nma, [TRIALS, PUBLISHED], measure="RMST")
    assert "are HR, not RMST" in refused(ea.read, PUBLISHED, measure="RMST")


def seen_at_visits():
    rows = exponential(8, {("S", "Control"): 0.17, ("S", "B"): 0.085, ("Alone", "C"): 0.04}, patients=2000)
    return rows.assign(time=3 * np.ceil(rows.time / 3))


def test_events_seen_at_visits_give_the_true_ratio_and_kaplan_meiers_survival():
    rows, visits = seen_at_visits(), [3, 6, 12]
    observed = [(rows.query("treatment == 'Control'").time > visit).mean() for visit in visits]
    fit = ea.bayes(rows, effects="common")
    assert fit.effects().estimate[0] == pytest.approx(ea.nma(rows).effects().estimate[0], rel=0.01)
    assert fit.survival(visits).query("treatment == 'Control'").estimate.tolist() == pytest.approx(observed, abs=0.012)
    curves = ea.extrapolate(rows, family="rp2")
    assert curves.survival(visits).query("treatment == 'Control'").estimate.tolist() == pytest.approx(
        observed, abs=0.02
    )
    borrowed = ea.borrow(rows)
    assert borrowed.effects().set_index("treatment").estimate["C"] == pytest.approx(0.04 / 0.17, rel=0.1)
    assert all("times_ties_spread" in codes(one) for one in (fit, curves, borrowed))
    assert "times_ties_spread" not in codes(smooth())


@pytest.mark.parametrize("options", [{}, {"measure": "RMST", "horizon": 33}])
def test_the_trials_beside_a_model_of_hazards_are_those_of_nma(options):
    fit = ea.bayes(TRIALS, **options)
    shown = [row.estimate for row in by_study(fit, None, look=Look()).rows if row.kind == "point"]
    studies = ["Simulated 1", "Simulated 2"] if options else TRIALS.study.unique()
    expected = [ea.nma(TRIALS[TRIALS.study == name], **options).effects().estimate[0] for name in studies]
    assert shown == pytest.approx(expected)


@pytest.mark.usefixtures("short_runs")
def test_a_report_says_where_to_rate_restricted_means_and_which_direction_it_took():
    report = ea.analyze(TRIALS, measure="RMST", hazards="smooth", important=1, better="lower")
    outcome = report.outcomes["Outcome"]
    assert not report.failed
    assert '`hazards` "cox"' in outcome.omitted["bayes certainty"]
    assert sentences_of(outcome)[2].startswith("A shorter time to the event is taken as better")


@pytest.mark.usefixtures("short_runs", "blank_figures")
def test_an_update_repeats_the_earlier_model_of_hazards_on_the_new_trials(tmp_path):
    ea.analyze(TRIALS[TRIALS.study != "Simulated 4"], hazards="smooth", horizon=3, out=tmp_path)
    report = ea.analyze(TRIALS, hazards="proportional", previous=tmp_path)
    changes = report.outcomes["Outcome"].changes
    assert {one.what for one in changes.methods} == {"hazards", "horizon"}
    [table] = changes.estimates
    assert table.frame().bridge.tolist() == pytest.approx(ea.bayes(TRIALS, horizon=3).effects().estimate.tolist(), 0.03)


@pytest.mark.parametrize(("delay", "is_unbounded"), [(0, False), (100, True)])
def test_a_single_arm_whose_events_follow_all_other_follow_up_is_said_to_have_no_bounded_level(delay, is_unbounded):
    rows = exponential(1, {("Trial", "A"): 0.1, ("Trial", "Control"): 0.1, ("Alone", "A"): 0.1}, patients=40)
    rows["time"] += delay * (rows.study == "Alone")
    data = summarised(ea.read(rows), None, None, with_single_arms=True)
    assert ("times_shape_unsettled" in codes(data)) == is_unbounded
