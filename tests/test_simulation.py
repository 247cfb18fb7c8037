"""The simulation study: its generator, its measures, and runs that are interrupted."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from helpers import command, refused, simulated
from scipy.special import expit, logit, ndtr, ndtri

import everyarm as ea
from everyarm.core.tables import Table, columns_of
from everyarm.simulation.advice import advice_from
from everyarm.simulation.catalogue import PAPER, TwoTreatments
from everyarm.simulation.performance import performance
from everyarm.simulation.result import PERFORMANCE_TYPES

QUICK = {"scenario": "S4", "methods": ["bp", "bglmm1"], "replicates": 60, "ess": 400}  # in 6 batches


@pytest.fixture(scope="module")
def unbroken():
    return ea.simulate(**QUICK, workers=1).summary()


@pytest.mark.parametrize(
    ("model", "covariance", "single_arm_sds"),
    [
        ("bglmm", [[0.36, 0.252], [0.252, 0.49]], [0.8, 1]),
        ("bp-random", [[0.36, 0.36], [0.36, 0.4896]], [0.6, 0.4896**0.5]),
    ],
)
def test_the_generator_has_the_papers_moments(model, covariance, single_arm_sds):
    scenario = TwoTreatments(model, 20_000, (20_000, 20_000), patients=10**9).scenario("large")
    data = scenario.simulate(np.random.default_rng(0))
    risk = data["events"] / data["n"]
    eta = ndtri(np.clip(risk, 1e-9, 1 - 1e-9))
    trials, singles = eta[:40_000].reshape(-1, 2).T, eta[40_000:].reshape(2, -1)
    np.testing.assert_allclose(
        [trials.mean(axis=1), singles.mean(axis=1), singles.std(axis=1)],
        [[0.4, 1.1], [0.6, 1.5], single_arm_sds],
        atol=0.02,
    )
    np.testing.assert_allclose(np.cov(trials), covariance, atol=0.015)
    assert scenario.estimands()["pi1"][1] == pytest.approx(ndtr(0.4 / 1.36**0.5))
    assert scenario.estimands()["pi2"][1] == pytest.approx(risk[1:40_000:2].mean(), abs=0.004)


def test_every_scenario_has_thirty_studies():
    assert [one.trials + sum(one.single_arm) for one in PAPER.values()] == [30] * 20


def test_measures_by_the_formulas_of_morris_white_and_crowther():
    scenario = PAPER["S1"].scenario("S1")
    truth = np.array([value for _, value in scenario.estimands().values()])

    def fit(error, margin, converged=True):
        return {
            "converged": converged,
            "estimate": truth + error,
            "lower": truth + error - margin,
            "upper": truth + error + margin,
        }

    row = next(
        performance(
            scenario,
            [{"bp": fit(error, 0.2, error < 0.3), "rct-bp": fit(0, 0.4)} for error in (-0.1, 0.1, 0.1, 0.3)],
            0.95,
        )
    )
    want = {"coverage": 0.75, "coverage_mcse": (0.75 * 0.25 / 4) ** 0.5, "bias": 0.1, "bias_mcse": (0.08 / 12) ** 0.5}
    want |= {"mse": 0.03, "mse_mcse": (0.0048 / 12) ** 0.5, "length_change": -0.5, "not_converged": 1, "replicates": 4}
    want["score"] = 0.4 + 40 * 0.1 / 4  # Gneiting and Raftery (2007), equation 43
    assert {name: row[name] for name in want} == pytest.approx(want)


def saved_batches(folder):
    return list(folder.glob("replicates/*.json"))


def wait_for_a_batch(folder):
    for _ in range(12_000):
        if saved_batches(folder):
            return
        time.sleep(0.01)


def test_a_killed_run_resumes_to_the_same_result(tmp_path, unbroken):
    line = "simulate --scenario S4 --method bp --method bglmm1 --replicates 60 --ess 400 --out"
    arguments = [*line.split(), str(tmp_path)]
    with subprocess.Popen(
        [sys.executable, "-m", "everyarm", *arguments, "--workers", "1"],
        stderr=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
    ) as run:
        wait_for_a_batch(tmp_path)
        run.kill()
    finished = {path: path.stat().st_mtime_ns for path in saved_batches(tmp_path)}
    assert 0 < len(finished) < 6
    assert command(*arguments, "--workers", 2).returncode == 0
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "summary.csv"), unbroken, check_dtype=False)
    assert (tmp_path / "performance.svg").exists()


@pytest.mark.usefixtures("no_workers")
def test_more_replicates_extend_a_run_and_other_settings_are_refused(tmp_path, unbroken):
    ea.simulate(**QUICK | {"replicates": 15}, out=tmp_path)
    pd.testing.assert_frame_equal(ea.simulate(**QUICK, out=tmp_path).summary(), unbroken, check_exact=True)
    assert "other settings: seed" in refused(ea.simulate, **QUICK, seed=5, out=tmp_path)
    assert "not a simulation" in refused(ea.simulate, **QUICK, out=tmp_path / "replicates")


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_result(tmp_path, unbroken):
    from concurrent.futures import ThreadPoolExecutor

    import psutil
    from distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        ThreadPoolExecutor(1) as pool,
    ):
        with Client(cluster) as client:
            victim = next(iter(client.run(lambda: psutil.Process().pid).values()))
        run = pool.submit(ea.simulate, **QUICK, scheduler=cluster.scheduler_address, out=tmp_path)
        wait_for_a_batch(tmp_path)
        psutil.Process(victim).kill()
        assert len(saved_batches(tmp_path)) < 6
        pd.testing.assert_frame_equal(run.result().summary(), unbroken, check_exact=True)


@pytest.mark.usefixtures("no_workers")
def test_scenarios_from_toml(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('["a/b $x$"]\nmodel = "bp-random"\ntrials = 4\nsingle_arm = [6, 0]\nmeans = [0, 0]\n')
    assert (
        ea.simulate(path, replicates=2, methods="hcp", out=tmp_path / "run").summary().truth.tolist()
        == [0.5, 0.5, 0] * 2
    )
    path.write_text("[mine]\nsds = [1]\ntrials = 0\ntau = 1\n")
    assert "3 problems" in refused(ea.simulate, path)


@pytest.mark.parametrize("kind", ["binary", "count", "continuous"])
@pytest.mark.usefixtures("no_workers", "no_threads", "short_runs")
def test_like_a_network(kind):
    data = ea.read(simulated(designs=["AB", "AC", "ABC", "BC", *"AAAD"], kind=kind))
    result = ea.simulate(like=data, replicates=6, ess=400)
    errors = (
        result.summary()
        .query("method == 'bp' and estimand.str.endswith('[A]')")
        .groupby("scenario", sort=False)
        .bias.first()
    )
    assert errors.iloc[0] < errors.iloc[-1]
    assert "BPbias was left out" in " ".join(result.notes)
    assert "Coverage" in repr(result)


def test_the_default_is_judged_against_the_mean_log_odds_ratio_within_trials():
    scenario = PAPER["S1"].scenario("S1")
    probits = np.random.default_rng(0).multivariate_normal(scenario.mean, scenario.covariance, 400_000)
    log_odds = logit(ndtr(probits)).mean(axis=0)
    truths = [truth for _, truth in scenario.estimands("conditional").values()]
    assert truths == pytest.approx([*expit(log_odds), log_odds[1] - log_odds[0]], abs=0.006)


def advice(replicates=200, **methods):
    """Each method is given as its coverage at the worst bias, and its score."""
    rows = [
        {"method": method, "estimand": estimand, "coverage": coverage, "coverage_mcse": 0.01, "score": score}
        | {"length_change": -0.2, "replicates": replicates}
        for method, (worst, score) in methods.items()
        for estimand, coverage in (("log_or", 0.96), ("log_or", worst), ("pi1", 0.1))
    ]
    return advice_from(Table("", columns_of(rows), PERFORMANCE_TYPES), 0.95)


def test_the_recommendation_follows_coverage_and_then_the_score():
    assert advice(rbp=(0.94, 2.0), hcp=(0.95, 1.9), bp=(0.6, 1.0)).method == "rbp"
    assert advice(rbp=(0.94, 2.0), hcp=(0.95, 1.5)).method == "hcp"
    assert advice(rbp=(0.8, 1.0), hcp=(0.95, 1.9)).sentence == (
        "Recommendation: use hcp. In these simulations it holds the truth 95.0% of the time at its worst bias, and on "
        "average makes the intervals of the randomised comparisons 20% shorter. Avoid rbp, whose intervals miss the "
        "truth too often."
    )
    assert "trials alone" in advice(rbp=(0.8, 1.0)).sentence
    assert advice(10, rbp=(1.0, 1.0)).method is None


@pytest.mark.usefixtures("no_workers")
def test_a_simulation_like_some_data_ends_with_its_advice():
    result = ea.simulate(like="example:spondylitis", methods="rbp", replicates=2, workers=1)
    assert str(result).endswith("needs 50 `replicates` or more.")
    assert [row["method"] for row in result.to_dict()["advice"]["table"]] == ["rbp"]
