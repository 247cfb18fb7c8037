"""Exact likelihoods and Mantel-Haenszel."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import effects_of, league_of, read, refused, simulated
from scipy import optimize, special, stats

import everyarm as ea
from everyarm.analyses.nma.arm_counts import Counts
from everyarm.core.roots import NotConverged, root_between
from everyarm.engines.averaging import Averaged, Given, Nodes
from everyarm.engines.likelihood import counts
from everyarm.engines.likelihood.many_arms import many_arms
from everyarm.engines.likelihood.mixed_model import MixedModel
from everyarm.engines.likelihood.quadrature import normal_rule
from everyarm.families.normal import contrast_basis


@pytest.mark.parametrize(
    ("n", "events"), [((5, 7), (0, 3)), ((40, 35), (20, 19)), ((300, 280), (31, 60)), ((5000, 4000), (2, 1))]
)
@pytest.mark.parametrize("log_odds", [-3.0, 0.0, 1.2])
def test_the_conditional_likelihood_is_scipys_noncentral_hypergeometric(n, events, log_odds):
    n, events = np.array(n, dtype=float), np.array(events, dtype=float)
    ours = counts.hypergeometric(events, n, np.array([log_odds, 0]))
    theirs = stats.nchypergeom_fisher(int(n.sum()), int(n[0]), int(events.sum()), np.exp(log_odds))
    constant = counts.constant(events, n, binary=True, conditional=True)
    assert ours.loglik + constant == pytest.approx(theirs.logpmf(events[0]), rel=1e-6)
    assert ours.score[0] == pytest.approx(events[0] - theirs.mean(), rel=1e-5, abs=1e-7)


def test_three_arms_against_enumeration():
    n, events, eta = np.array([6.0, 9, 4]), np.array([1.0, 5, 2]), np.array([0.3, -1, 2])
    tables = np.array([row for row in product(range(7), range(10), range(5)) if sum(row) == 8])
    weight = special.comb(n, tables).prod(axis=1) * np.exp(tables @ eta)
    ours = counts.hypergeometric(events, n, eta)
    assert ours.loglik == pytest.approx(events @ eta - np.log(weight.sum()))
    np.testing.assert_allclose(ours.information, np.cov(tables.T, aweights=weight, bias=True), atol=1e-10)


@pytest.mark.parametrize("is_binomial", [True, False])
def test_many_arms_against_enumeration_averaged_over_sobol_points(is_binomial):
    events, n = np.array([0.0, 2, 0, 1, 0, 0, 0, 0]), np.array([40.0, 60, 50, 80, 45, 70, 55, 65])
    eta, tau = np.linspace(-0.6, 0.6, 8), 1.2
    tables = np.array([row for row in product(range(4), repeat=8) if sum(row) == 3])
    ways = (special.comb(n, tables) if is_binomial else n**tables / special.factorial(tables)).prod(axis=1)
    varied = eta + tau / 2**0.5 * stats.norm.ppf(stats.qmc.Sobol(8, seed=1).random(2**16))
    exact = np.log((np.exp(varied @ events) / (np.exp(varied @ tables.T) @ ways)).mean())
    exact += 0 if is_binomial else events @ np.log(n) - np.log(6)  # the constant that is left out: log 3!

    [study] = many_arms(np.arange(8)[None], events, n, is_binomial=is_binomial)
    ours, step = study.marginal(eta, tau), 1e-4 * np.cos(np.arange(9))
    assert ours.loglik == pytest.approx(exact, abs=1e-3)
    above, below = (study.marginal(eta + side * step[:-1], tau + side * step[-1]) for side in (1, -1))
    assert ours.score @ step == pytest.approx((above.loglik - below.loglik) / 2, rel=1e-3)
    np.testing.assert_allclose(ours.information @ step, (below.score - above.score) / 2, atol=1e-7)


@pytest.mark.parametrize("dimensions", [1, 3, 6, 7, 15])
def test_quadrature_has_the_normal_moments(dimensions):
    nodes, weights = normal_rule(dimensions)
    direction = np.random.default_rng(0).normal(size=dimensions)
    projected = nodes @ direction / np.linalg.norm(direction)
    assert [weights @ projected**power for power in range(6)] == pytest.approx([1, 0, 1, 0, 3, 0], abs=1e-9)


def test_conditional_counts_against_maximisation_on_a_fine_grid():
    arms = simulated(3, ["AB"] * 10, kind="count", risk=0.03, tau=1.0)
    (a, b), z = (arms[arms.treatment == name] for name in "AB"), np.linspace(-8, 8, 801)[:, None]

    def deviance(x):
        share = special.expit(x[0] + x[1] * z + np.log(b.exposure.to_numpy() / a.exposure.to_numpy()))
        chance = stats.binom.pmf(b.events.to_numpy(), a.events.to_numpy() + b.events.to_numpy(), share)
        return -np.log((chance * stats.norm.pdf(z)).sum(axis=0) * 0.02).sum()

    best, fit = optimize.minimize(deviance, [0, 0.5]), ea.nma(ea.read(arms), reference="A", likelihood="conditional")
    tau = fit.parameter_summaries["tau"]
    assert (effects_of(fit).estimate["B"], tau.estimate, fit.statistics["loglik"]) == pytest.approx(
        (*best.x, -best.fun), abs=1e-4
    )
    at_limit = optimize.minimize_scalar(lambda mean: deviance([mean, tau.upper]), bounds=(-3, 3)).fun
    assert 2 * (at_limit - best.fun) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=0.01)


@pytest.mark.parametrize("likelihood", ["conditional", "unconditional"])
def test_large_arms_give_model_1_whatever_their_number(likelihood):
    data = ea.read(simulated(1, ["AB", "ABC", "ABCDE", "ABCDEFGHI", "BCDEFGHI", "AI"], n=100_000, risk=0.5))
    exact, normal = (effects_of(ea.nma(data, likelihood=name, estimator="ml")) for name in (likelihood, "normal"))
    np.testing.assert_allclose(exact[["estimate", "se"]], normal[["estimate", "se"]], atol=1e-3)


@pytest.mark.parametrize("likelihood", ["auto", "unconditional"])
def test_a_treatment_with_no_events_is_not_estimable_and_changes_nothing_else(likelihood):
    arms = simulated(5, ["AB", "AB", "ABD", "AC", "BC", "AD"], risk=0.08)
    arms.loc[arms.treatment == "D", "events"] = 0
    fit = ea.nma(ea.read(arms), reference="A", likelihood=likelihood)
    assert effects_of(fit).not_estimable.to_dict() == {"B": False, "C": False, "D": True}
    assert "D" not in fit.ranks("lower").treatment.tolist()
    assert 'No events were seen under "D"' in " ".join(fit.notes)
    without = ea.nma(ea.read(arms[arms.treatment != "D"]), reference="A", likelihood=fit.model["likelihood"])
    np.testing.assert_allclose(effects_of(fit).estimate[:2], effects_of(without).estimate, atol=1e-6)
    from_d = league_of(ea.nma(ea.read(arms), reference="D", likelihood=likelihood))
    assert from_d.estimate["B", "A"] == pytest.approx(effects_of(fit).estimate["B"], abs=1e-6)


def test_no_bounded_effect_at_all_is_a_statement_and_not_a_crash():
    fit = ea.nma(read("study,treatment,events,n\nS,A,3,20\nS,B,0,20\nT,A,1,20\nT,B,0,20"))
    assert "not estimable" in repr(fit)


def test_auto_is_exact_only_where_events_are_rare():
    rare, common = (ea.nma(ea.read(simulated(risk=risk))) for risk in (0.03, 0.4))
    assert (rare.model["likelihood"], common.model["likelihood"]) == ("conditional", "normal")
    assert "Events are rare" in " ".join(rare.notes)


def test_exact_likelihoods_refuse_what_they_cannot_fit():
    assert "no risk ratio" in refused(ea.nma, ea.read(simulated()), likelihood="conditional", measure="RR")
    assert "counts of events" in refused(ea.nma, ea.read(simulated(kind="continuous")), likelihood="conditional")


def test_homogeneous_rare_events_converge_at_tau_zero():
    fit = ea.nma(read("study,treatment,events,n\nS,A,6,734\nS,B,5,734\nT,A,2,661\nT,B,2,661\nU,A,4,830\nU,B,3,830"))
    assert fit.converged
    assert fit.parameter_summaries["tau"].estimate == 0


def test_the_profile_of_tau_counts_each_studys_level_however_large_its_arms():
    """Arms so large are normal, and then the likelihood with a free level for each study has a closed form."""
    events = np.array([[765, 1557], [333, 1722], [1242, 3305]])
    n = np.array([[93314, 46225], [43393, 54129], [95776, 59817]])
    difference, variance = np.diff(special.logit(events / n))[:, 0], 1 / events + 1 / (n - events)

    def deviance(tau):
        weight = 1 / (variance.sum(axis=1) + tau**2)
        determinant = variance.prod(axis=1) + tau**2 * variance.sum(axis=1) / 4
        return np.log(determinant).sum() + weight @ (difference - np.average(difference, weights=weight)) ** 2

    upper = optimize.brentq(lambda tau: deviance(tau) - deviance(0) - stats.chi2.ppf(0.95, 1), 0, 1)
    rows = "\n".join(f"S{at},T{arm},{events[at, arm]},{n[at, arm]}" for at, arm in np.ndindex(3, 2))
    fit = ea.nma(read(f"study,treatment,events,n\n{rows}"), likelihood="unconditional")
    assert fit.parameter_summaries["tau"].upper == pytest.approx(upper, rel=0.005)


def test_a_zero_cell_under_a_large_tau_against_a_plain_grid():
    """The grid is of two contrasts, with the SD τ and a correlation of ½. The curvature gives the effect's SE."""
    events, n, tau = np.array([1.0, 8, 0]), np.full(3, 27.0), 5.0
    splits = np.array([one for one in product(range(10), repeat=3) if sum(one) == 9])
    grid = np.stack(np.meshgrid(*[np.linspace(-30, 30, 121)] * 2), axis=-1).reshape(-1, 2)
    terms = np.log(special.comb(n, splits)).sum(axis=1) + grid @ splits[:, 1:].T
    chances = np.exp(grid @ events[1:] - special.logsumexp(terms, axis=1))

    def on_the_grid(effect):
        return np.log(chances @ stats.multivariate_normal([0, effect], tau**2 * (np.eye(2) + 1) / 2).pdf(grid) / 4)

    [batch] = Counts(events, n, True).batches(np.arange(3)[None], contrast_basis(3) / 2, counts.hypergeometric)
    ours = batch.marginal(np.array([0, 0, -3.0]), tau)
    assert ours.loglik[0] == pytest.approx(on_the_grid(-3), abs=2e-3)
    curvature = (2 * on_the_grid(-3) - on_the_grid(-3.1) - on_the_grid(-2.9)) / 0.01
    assert ours.information[0, 2, 2] == pytest.approx(curvature, rel=0.02)


def test_mantel_haenszel_leaves_an_arm_with_no_events_out_of_its_design():
    """What is left is one table, whose odds ratio is the cross product."""
    arms = pd.DataFrame({"study": "S", "treatment": ["A", "B", "C"], "events": [4, 9, 0], "n": 50})
    fit = ea.nma(arms, likelihood="mantel-haenszel", effects="common", reference="A")
    assert effects_of(fit).estimate["B"] == pytest.approx(np.log(9 * 46 / (4 * 41)))
    assert 'in the design of "S", and was left out of it' in " ".join(fit.notes)


def test_a_search_that_does_not_settle_at_an_improbable_tau_leaves_the_average_converged():
    nodes = Nodes(np.array([0, 0.3, 5]), np.log([0.5, 0.499, 0.001]))

    def averaged(unsettled):
        return Averaged.over(nodes, lambda tau: Given(np.zeros(1), np.eye(1), 0.0, off_peak=0.2 * (tau == unsettled)))

    assert averaged(unsettled=5).converged
    assert not averaged(unsettled=0.3).converged


def test_fits_at_other_values_of_tau_must_converge_too(monkeypatch):
    maximise = MixedModel.maximise

    def stopping_short(model, point, *, free_tau, **options):
        peak = maximise(model, point, free_tau=free_tau, **options)
        return peak if free_tau or point.tau == 0 else peak._replace(converged=False, gain=0.5)

    monkeypatch.setattr(MixedModel, "maximise", stopping_short)
    data = ea.read(simulated(designs=["AB"] * 4))
    assert not ea.nma(data, likelihood="conditional", interval="empirical").converged
    fit = ea.nma(data, likelihood="conditional", interval="wald")
    assert fit.converged
    assert np.isnan(fit.parameter_summaries["tau"].upper)
    assert "tau_interval" in [note.code for note in fit.table("parameters").notes]


def test_a_search_for_a_root_does_not_give_up_in_silence():
    with pytest.raises(NotConverged):
        root_between(lambda x: np.nan if 0 < x < 1 else x - 0.5, 0.0, 1.0, 1e-9, 1.0)


@pytest.mark.parametrize("at_70", [[40, 60], [38, 57]])
def test_a_harder_threshold_is_never_reached_by_more(at_70):
    """No trial reports both ACR50 and ACR70, and the one with ACR70 puts it nearer to ACR20."""
    arms = pd.DataFrame({"study": list("1122"), "treatment": ["Placebo", "B"] * 2, "n": 100, "ACR20": [40, 60] * 2})
    arms = arms.assign(ACR50=[15, 30, None, None], ACR70=[None, None, *at_70])
    risks = ea.nma(arms, effects="common").risks().pivot(index="treatment", columns="threshold", values="estimate")
    assert (risks.ACR20 > risks.ACR50).all() and (risks.ACR50 >= risks.ACR70).all()
