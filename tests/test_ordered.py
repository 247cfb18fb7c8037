"""Ordered outcomes, against NICE's TSD 2, direct maximisation and known truths. Unnamed data are simulated."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import (
    assert_follows,
    assert_uniform,
    codes,
    command_here,
    effects_of,
    graded,
    grid_cdf,
    read,
    refused,
    simulated,
    simulated_ordered,
    words_of,
)
from scipy import optimize, stats
from scipy.special import expit, logit, logsumexp, ndtr

import everyarm as ea
from everyarm.engines.likelihood.threshold_test import threshold_test
from everyarm.families.categories import Categories
from everyarm.families.cumulative import LATENT, LOG_GAP_SD, own_levels
from everyarm.reports.wording import sentences_of

pytestmark = pytest.mark.usefixtures("no_threads")
ACR = ["ACR20", "ACR50", "ACR70"]
LOOPS = ["AB", "AC", "ABC", "BC"] * 3
TSD_2 = {  # Dias et al. (2011), example 6, common effect, with the signs reversed: the median and 95% limits
    "Ciclosporin": (1.90, 1.30, 2.62),
    "Efalizumab": (1.19, 1.08, 1.30),
    "Etanercept 25 mg": (1.51, 1.32, 1.70),
    "Etanercept 50 mg": (1.92, 1.72, 2.12),
    "Fumaderm": (1.46, 0.63, 2.55),
    "Infliximab": (2.33, 1.84, 2.87),
    "Methotrexate": (1.60, 0.77, 2.50),
}


def with_blanks(arms):
    """A blank first, in the middle and last."""
    for study, column in ("S0", "ACR20"), ("S1", "ACR50"), ("S2", "ACR70"):
        arms.loc[arms.study == study, column] = np.nan
    return arms


def arm_logliks(arms, eta, cuts, chance):
    """Multinomial over the intervals that each arm reports. The arms are the last axis of eta."""
    parts = []
    for at, (n, *counts) in enumerate(arms[["n", *ACR[: len(cuts)]]].to_numpy()):
        reported = ~np.isnan(counts)
        shares = -np.diff(chance(eta[..., at, None] - cuts[reported]), prepend=1, append=0)
        parts.append(np.log(np.maximum(shares, 1e-300)) @ -np.diff(np.array(counts)[reported], prepend=n, append=0))
    return np.stack(parts, axis=-1)


def test_nices_psoriasis_results():
    fit = ea.bayes("example:psoriasis", link="probit", effects="common", priors="published")
    for name, (median, lower, upper) in TSD_2.items():
        found, allowed = effects_of(fit).loc[name], 0.01 + 0.04 * (upper - lower)
        assert found[["estimate", "lower", "upper"]].tolist() == pytest.approx([median, lower, upper], abs=allowed)
    assert fit.statistics["residual_deviance"] == pytest.approx(74.9, abs=1)
    assert fit.statistics["dic"] == pytest.approx(99.9, abs=2)
    baseline = tuple(ndtr(-1.097 + np.array([0, -1.96, 1.96]) / 123**0.5))
    responses = fit.risks(baseline).set_index(["treatment", "threshold"]).estimate
    assert responses["Infliximab"].tolist() == pytest.approx([0.89, 0.68, 0.37], abs=0.015)
    assert responses["Supportive care"].tolist() == pytest.approx([0.14, 0.03, 0.00], abs=0.006)


@pytest.mark.parametrize(("link", "chance"), [("logit", expit), ("probit", ndtr)])
def test_a_common_effect_against_direct_maximisation(link, chance):
    arms = with_blanks(simulated_ordered(1, ["AB", "AC", "ABC", "BC"], n=40))
    study, treatment = pd.factorize(arms.study)[0], pd.factorize(arms.treatment)[0]

    def loss(x):
        return -arm_logliks(arms, x[4:][study] + np.r_[0, x[:2]][treatment], np.r_[0, x[2:4]], chance).sum()

    best = optimize.minimize(loss, np.r_[0, 0, 0.8, 1.6, np.zeros(4)], method="BFGS").x
    steps = 1e-3 * np.eye(8)
    hessian = [
        [loss(best + a + b) - loss(best + a - b) - loss(best - a + b) + loss(best - a - b) for a in steps]
        for b in steps
    ]
    se = np.sqrt(np.diag(np.linalg.inv(np.array(hessian) / 4e-6)))
    fit = ea.nma(arms, link=link, effects="common", reference="A")
    found = pd.concat([effects_of(fit), fit.parameters().query("parameter != 'tau'")])
    assert found.estimate.tolist() == pytest.approx(best[:4], abs=1e-4)
    assert found.se.tolist() == pytest.approx(se[:4], rel=1e-3)


def test_random_effects_maximise_the_likelihood_that_a_grid_integrates():
    arms = with_blanks(simulated_ordered(3, ["AB"] * 6, tau=0.9, n=60))
    nodes = np.linspace(-6, 6, 121)

    def loss(x):
        eta = np.repeat(x[4:], 2) + np.tile([0, x[0]], 6) + x[1] * nodes[:, None] * np.tile([-0.5, 0.5], 6)
        by_study = arm_logliks(arms, eta, np.r_[0, x[2:4]], expit).reshape(len(nodes), 6, 2).sum(axis=2)
        return -logsumexp(by_study + stats.norm.logpdf(nodes)[:, None], axis=0).sum()

    best = optimize.minimize(loss, np.r_[0, 0.5, 1, 2, np.zeros(6)], method="BFGS").x
    fit = ea.nma(arms, reference="A")
    assert [*effects_of(fit).estimate, *fit.parameters().estimate] == pytest.approx(best[:4], abs=2e-3)
    assert best[1] > 0.3


def test_one_threshold_is_the_binary_model():
    arms = simulated_ordered(2, LOOPS, tau=0.6)
    ordered, binary = ea.read(arms, ordered=["ACR50"]), ea.read(arms, threshold="ACR50")
    ours, theirs = ea.nma(ordered, reference="A"), ea.nma(binary, likelihood="unconditional", reference="A")
    for table in "effects", "risks":
        found, expected = (getattr(fit, table)()[["estimate", "lower", "upper"]] for fit in (ours, theirs))
        assert found.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-4)
    assert ours.statistics == pytest.approx(theirs.statistics, rel=1e-4)
    ours, theirs = (ea.bayes(data, link="probit", reference="A", draws=5000) for data in (ordered, binary))
    for name in "effect[C]", "tau":
        assert_follows(ours.posterior[name], stats.ecdf(theirs.posterior[name].ravel()).cdf.evaluate)
    assert ours.statistics == pytest.approx(theirs.statistics, abs=0.7)


def test_a_tiny_trial_with_an_empty_category_against_grid_integration():
    arms = pd.DataFrame({"study": "S", "treatment": ["A", "B"], "n": [6, 7], "ACR20": [2, 6], "ACR50": [0, 4]})
    prior = {"effect": "normal(0, 2)", "gap": "uniform(0, 5)"}
    fit = ea.bayes(arms, effects="common", prior=prior, reference="A", draws=20_000)
    levels, effects, gaps = np.linspace(-7, 4, 90), np.linspace(-4, 8, 90), np.linspace(0.025, 4.975, 100)
    eta = np.stack(np.broadcast_arrays(levels[:, None], levels[:, None] + effects), axis=-1)
    density = np.exp([arm_logliks(arms, eta, np.r_[0, gap], expit).sum(axis=-1) for gap in gaps])
    density *= stats.norm.pdf(effects, 0, 2)
    assert_follows(fit.posterior["effect[B]"], grid_cdf(effects, density.sum(axis=(0, 1))))
    assert_follows(fit.posterior["cut[ACR50]"], grid_cdf(gaps, density.sum(axis=(1, 2))))


@pytest.mark.usefixtures("no_threads")
def test_simulation_based_calibration():
    """Baselines have a flat prior, which a wide range of them stands in for."""
    rng, arms, shares = np.random.default_rng(3), simulated(designs=LOOPS)[["study", "treatment"]], []
    study, treatment = pd.factorize(arms.study)[0], pd.factorize(arms.treatment)[0]
    prior = {"tau": "half-normal(0.4)", "effect": "normal(0, 0.5)", "gap": "uniform(0.3, 1.2)"}
    for _ in range(100):
        effect, tau, cuts = np.r_[0, rng.normal(0, 0.5, 2)], abs(rng.normal(0, 0.4)), rng.uniform(0.3, 1.2, 2).cumsum()
        eta = rng.uniform(0, 1.2, 12)[study] + effect[treatment] + rng.normal(0, tau / 2**0.5, len(arms))
        data = with_blanks(graded(arms, eta, np.r_[0, cuts], rng, n=60))
        draws = ea.bayes(data, prior=prior, reference="A", ordered=ACR, draws=1000).posterior
        truths = {"effect[C]": effect[2], "tau": tau, "cut[ACR50]": cuts[0], "cut[ACR70]": cuts[1]}
        shares.append({name: (draws[name] < truth).mean() for name, truth in truths.items()})
    assert_uniform(shares)


@pytest.mark.parametrize("verb", [ea.nma, ea.bayes])
def test_responses_follow_from_the_baseline_the_effects_and_the_cut_points(verb):
    fit = verb(simulated_ordered(4, LOOPS, n=5000, tau=0), reference="A", effects="common")
    truth = expit(logit(0.3) + 0.4 * np.arange(3)[:, None] - [0, 1, 2])
    risks = fit.risks(0.3)
    assert risks[["treatment", "threshold"]].to_numpy().tolist() == [[name, one] for name in "ABC" for one in ACR]
    assert risks.estimate.tolist() == pytest.approx(truth.ravel(), abs=0.008)
    assert risks.per_1000.tolist() == pytest.approx(1000 * (truth - truth[0]).ravel(), abs=8)
    [axes] = fit.plot_responses(0.3).axes
    assert [words_of(label) for label in axes.get_yticklabels()] == ["C", "B", "A"]
    ends = {bars.get_label(): [bar.get_x() + bar.get_width() for bar in bars][::-1] for bars in axes.containers}
    assert list(ends) == ["ACR70", "ACR50 but not ACR70", "ACR20 but not ACR50", "Not ACR20"]
    assert pytest.approx(100 * risks.estimate.to_numpy().reshape(3, 3)) == np.array(list(ends.values()))[2::-1].T


def test_draws_of_the_categories_add_up_to_one_and_give_the_responses():
    fit = ea.bayes(simulated_ordered(), reference="A")
    draws, risks = fit.economic_draws(runs=1500), fit.risks().set_index(["treatment", "threshold"])
    categories = draws.filter(like="category[D,")
    assert categories.shape[1] == 4
    assert (categories > 0).all(axis=None)
    assert categories.sum(axis=1).tolist() == pytest.approx([1] * 1500)
    assert categories.iloc[:, 2:].sum(axis=1).tolist() == pytest.approx(draws["risk[D, ACR50]"].tolist())
    assert (logit(draws["risk[D, ACR70]"]) - logit(draws["risk[A, ACR70]"])).tolist() == pytest.approx(
        draws["log_OR[D]"]
    )
    assert draws["risk[D, ACR50]"].median() == pytest.approx(risks.estimate["D", "ACR50"], abs=0.01)


@pytest.mark.parametrize("verb", [ea.nma, ea.bayes])
def test_a_threshold_that_no_arm_links_to_the_first_has_no_response(verb):
    arms = simulated_ordered(5, ["AB"] * 6)
    arms.loc[arms.study < "S3", "ACR70"] = arms.loc[arms.study >= "S3", ["ACR20", "ACR50"]] = np.nan
    fit = verb(arms, reference="A")
    risks = fit.risks()
    assert risks.estimate.isna().tolist() == risks.not_estimable.tolist() == [False, False, True] * 2
    assert np.isnan(fit.parameter_summaries["cut[ACR70]"].estimate)
    assert effects_of(fit).estimate["B"] == pytest.approx(0.4, abs=0.4)
    assert "no arm reports two" in refused(ea.bayes, arms, covariates="baseline_risk", reference="A")
    arms.loc[0, ["ACR20", "ACR50", "ACR70"]] = np.nan, np.nan, 5
    assert '"S0" would be compared at different thresholds' in refused(verb, arms, reference="A")


@pytest.mark.parametrize("verb", [ea.nma, ea.bayes])
def test_the_doubt_about_a_gap_falls_on_the_threshold_that_the_reference_does_not_report(verb):
    arms = pd.concat(
        [
            simulated_ordered(1, ["AB"] * 12, n=1000).assign(ACR20=np.nan),
            simulated_ordered(2, ["BC"], n=30).assign(study="small"),
        ]
    )
    whole, rest = (
        verb(arms, ordered=names, reference="A").risks().query("treatment == 'A'") for names in (ACR, ACR[1:])
    )
    assert whole[["lower", "upper"]][1:].to_numpy() == pytest.approx(rest[["lower", "upper"]].to_numpy(), rel=0.04)
    lengths = (logit(whole.upper) - logit(whole.lower)).tolist()
    assert lengths[0] > 1.5 * lengths[1]


@pytest.mark.parametrize("verb", [ea.nma, ea.bayes])
@pytest.mark.parametrize("first", ["reached by all", "only in a trial of its own"])
def test_a_first_threshold_that_says_nothing_leaves_the_others_their_responses(verb, first):
    arms = simulated_ordered(3, ["AB"] * 12, n=300, tau=0)
    arms["ACR20"] = arms.n if first == "reached by all" else arms.ACR20.where(arms.study == "S0")
    arms.loc[(arms.study == "S0") & (first != "reached by all"), ACR[1:]] = np.nan
    fit, observed = verb(arms, reference="A", effects="common"), arms.query("treatment == 'A'")[ACR[1:]].mean() / 300
    assert fit.risks().estimate[:3].tolist() == pytest.approx([np.nan, *observed], abs=0.015, nan_ok=True)
    assert fit.risks(0.2).estimate[1] == pytest.approx(0.2)


def test_one_outcome_of_a_file_may_be_ordered_and_another_binary():
    arms = pd.concat([simulated_ordered().assign(outcome="ACR"), simulated().assign(outcome="SAE")])
    assert [ea.read(arms, outcome=name).kinds for name in ("ACR", "SAE")] == [{"ordered"}, {"binary"}]


def test_cut_points_at_infinity_or_together_leave_the_binary_result():
    data = read("study,treatment,n,ACR20,ACR50,ACR70\nS,A,40,10,10,0\nS,B,40,20,20,0")
    fit = ea.nma(data, reference="A")
    assert effects_of(fit).loc["B", ["estimate", "se"]].tolist() == pytest.approx(
        [np.log(3), (1 / 10 + 1 / 30 + 2 / 20) ** 0.5]
    )
    assert fit.risks().estimate.tolist() == pytest.approx([0.25, 0.25, np.nan, 0.5, 0.5, np.nan], nan_ok=True)


@pytest.mark.parametrize("verb", [ea.nma, ea.bayes])
def test_a_treatment_under_which_nobody_responds_is_not_estimable(verb):
    arms = simulated_ordered(1, ["AB", "AB", "AC"])
    arms.loc[arms.treatment == "C", ACR] = 0
    assert effects_of(verb(arms, reference="A")).not_estimable.to_dict() == {"B": False, "C": True}


def test_the_test_of_one_effect_keeps_its_size_when_trials_differ_in_effects_and_cut_points():
    rng, arms, shares = np.random.default_rng(1), simulated(designs=LOOPS[:6])[["study", "treatment"]], []
    study = pd.factorize(arms.study)[0]
    for _ in range(100):
        cuts = np.c_[np.zeros(6), rng.uniform(0.5, 1.5, (6, 2)).cumsum(axis=1)][study]
        data = ea.read(graded(arms, rng.normal(0, 0.8, len(arms)), cuts, rng, n=60), ordered=ACR)
        shares.append({"p": threshold_test(data, "logit").p})
    assert_uniform(shares)


def test_an_effect_at_one_threshold_alone_is_found_and_shown():
    arms = simulated(designs=["AB"] * 5)[["study", "treatment"]]
    cuts = np.where((arms.treatment == "B").to_numpy()[:, None], [0, 1, 1.2], [0, 1, 2.2])
    arms = graded(arms, np.zeros(10), cuts, np.random.default_rng(2), n=300)
    table = ea.nma(arms, effects="common", reference="A").by_threshold()
    alone = ea.nma(arms, threshold="ACR70", effects="common", likelihood="unconditional", reference="A").effects()
    assert table.estimate[2] == pytest.approx(alone.estimate[0])
    assert np.log(table.estimate).tolist() == pytest.approx([0, 0, 1], abs=0.2)
    assert table.p_difference[0] < 1e-6
    assert table.attrs["note_details"][0]["severity"] == "warning"
    assert {"poor_fit", "one_effect"} <= set(codes(ea.bayes(arms, reference="A")))
    assert "one_effect" in codes(ea.nma(arms, reference="A"))


def test_a_single_arm_study_that_skips_the_first_threshold_is_placed_by_the_others():
    rng, arms = np.random.default_rng(1), simulated(designs=["AB"] * 8 + ["C"])[["study", "treatment"]]
    arms = graded(arms, -0.5 + arms.treatment.map({"A": 0, "B": 0.5, "C": 1.5}), [0, 1, 2], rng, n=2000)
    arms.loc[arms.treatment == "C", "ACR20"] = np.nan
    effects = effects_of(ea.borrow(arms, reference="A"))
    assert effects.estimate.tolist() == pytest.approx([0.5, 1.5], abs=0.12)
    assert effects.unanchored.tolist() == [False, True]
    assert "no model for an ordered outcome" in refused(ea.borrow, arms, method="hcp")


@pytest.mark.usefixtures("short_runs")
@pytest.mark.parametrize(("link", "has_biases"), [("logit", True), ("probit", False)])
def test_tipping_varies_a_bias_only_where_the_link_has_odds(link, has_biases):
    found = ea.tipping(simulated_ordered(1, ["AB", "AB", "AB", "C"]), link=link, reference="A", draws=50)
    assert ("bias" in found.tables, "no_bias_range" in codes(found)) == (has_biases, not has_biases)
    assert "gap" not in found.tables["prior"]["prior_on"]


def test_a_measure_that_would_differ_between_thresholds_is_refused():
    for verb in ea.nma, ea.bayes, ea.borrow:
        assert "pick one `threshold`" in refused(verb, simulated_ordered(designs=["AB", "AB", "A"]), measure="RR")
    assert "Pick one `threshold`" in refused(ea.historical, simulated_ordered(designs=["A", "A"]))


def test_a_fit_is_saved_whole_and_the_command_prints_it(tmp_path):
    fit = ea.nma("example:psoriasis", link="probit")
    fit.save(tmp_path / "fit.everyarm")
    assert ea.load(tmp_path / "fit.everyarm").risks(0.2).equals(fit.risks(0.2))
    printed = command_here("nma", "example:psoriasis", "--link", "probit", "--json").stdout
    assert json.loads(printed)["risks"] == fit.to_dict()["risks"]


@pytest.mark.usefixtures("blank_figures", "no_workers")
def test_a_report_says_which_threshold_its_risks_are_of(tmp_path):
    arms = simulated_ordered(6, ["AB"] * 4).replace({"A": "Placebo"})
    report = ea.analyze(arms, better="higher", baseline_risk=0.3, important="50 per 1000", out=tmp_path / "report")
    outcome = report.outcomes["Outcome"]
    assert not report.failed
    odds = outcome.primary.effects().estimate[0] * 0.3 / 0.7
    change = 1000 * (odds / (1 + odds) - 0.3)
    assert f"300 would reach ACR20 under Placebo, that is {change:.0f} more" in " ".join(sentences_of(outcome))
    assert outcome.draws.frame().filter(like="category[B,").sum(axis=1).to_numpy() == pytest.approx(1)
    assert list((tmp_path / "report").rglob("*responses.svg"))


def test_each_arms_level_is_the_direct_maximum_though_a_category_is_empty():
    counts, n = np.array([[np.nan, 20, np.nan, 20], [np.nan, np.nan, 19, 17], [24, np.nan, 23, 21]]), [36, 21, 31]

    def loss(values):
        cuts = np.r_[0, np.cumsum(np.exp(values[3:]))]
        total = ((values[3:] - np.log(0.6 * 1.7)) ** 2).sum() / (2 * LOG_GAP_SD**2)
        for level, size, own in zip(values, n, counts):
            given = ~np.isnan(own)
            total += np.diff(np.r_[size, own[given], 0]) @ np.log(-np.diff(np.r_[1, expit(level - cuts[given]), 0]))
        return total

    found = own_levels(Categories.of(counts, np.array(n)), LATENT["logit"])
    assert found.estimate == pytest.approx(optimize.minimize(loss, np.zeros(6)).x[:3], abs=1e-3)
