"""What holds for every analysis and any data."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import DESIGNS, PLAIN, league_of, read, refused, simulated
from hypothesis import given, settings
from hypothesis import strategies as st

import everyarm as ea

SEEDS = st.integers(0, 10**6)
KINDS = st.sampled_from(["binary", "count", "continuous", "estimate"])
WITH_SINGLE_ARMS = (*DESIGNS, "A", "A", "B", "C")


def shuffled_and_renamed(arms, seed):
    names = dict(zip("ABCD", np.random.default_rng(seed).permutation(["zinc", "10 mg", "β", "None"]).tolist()))
    return arms.sample(frac=1, random_state=seed).replace({"treatment": names}), names


def league_under_old_names(fit, names):
    return league_of(fit).rename(index={new: old for old, new in names.items()}).sort_index()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(SEEDS, KINDS, st.sampled_from(["reml", "ml", "dl"]), st.sampled_from("ABCD"))
def test_order_labels_and_reference_change_no_frequentist_comparison(seed, kind, estimator, reference):
    arms = simulated(seed, kind=kind)
    other, names = shuffled_and_renamed(arms, seed)
    fit = ea.nma(ea.read(other), estimator=estimator, reference=names[reference])
    want = league_of(ea.nma(ea.read(arms), estimator=estimator))
    np.testing.assert_allclose(league_under_old_names(fit, names).astype(float), want.astype(float), atol=1e-5)


@pytest.mark.parametrize("method", ["hcp", "hpp", "bglmm2", "bp"])
def test_order_labels_and_reference_change_no_posterior_beyond_monte_carlo_error(method):
    arms = simulated(1, WITH_SINGLE_ARMS)
    other, names = shuffled_and_renamed(arms, 1)
    got = league_under_old_names(ea.borrow(ea.read(other), method=method, reference=names["C"]), names)
    want = league_of(ea.borrow(ea.read(arms), method=method, reference="A"))
    assert (np.abs(got.estimate - want.estimate) < 0.12 * want.se).all()


@settings(max_examples=30, derandomize=True, deadline=None)
@given(SEEDS)
def test_every_study_left_out_or_corrected_is_named(seed):
    arms = simulated(seed, ("AB",) * 12 + ("A",), n=20, risk=0.06)
    fit = ea.nma(ea.read(arms), **PLAIN)
    touched = {*arms.study[arms.events == 0], "S12"}
    assert {study for study in arms.study if f'"{study}"' in " ".join(fit.notes)} == touched


def test_nothing_is_ranked_without_a_direction():
    fit = ea.nma(ea.read(simulated(tau=0)))
    assert "Set `better`" in refused(fit.ranks)
    assert fit.ranks(better="lower").treatment.tolist() == fit.ranks(better="higher").treatment.tolist()[::-1]


def test_the_same_seed_gives_the_same_draws_on_any_number_of_threads(monkeypatch):
    data, runs = ea.read(simulated(0, WITH_SINGLE_ARMS)), []
    for threads in 1, 3:
        monkeypatch.setattr("everyarm.engines.sampler.running.cpu_count", lambda threads=threads: threads)
        runs.append(ea.borrow(data, seed=7).draws())
    pd.testing.assert_frame_equal(*runs, check_exact=True)
    assert not runs[0].equals(ea.borrow(data, seed=8).draws())


def test_a_fit_that_did_not_converge_says_so_first():
    fit = ea.borrow(ea.example("spondylitis"), draws=20)
    assert fit.to_dict()["diagnostics"]["converged"] is False
    assert repr(fit).startswith("WARNING: The sampler did not converge")
    assert fit._repr_html_().index("did not converge") < fit._repr_html_().index("<h2")


def test_json_has_null_for_what_is_undefined():
    out = ea.nma(read("study,treatment,events,n\nS,A,3,10\nS,B,5,10")).to_dict()
    assert json.loads(json.dumps(out, allow_nan=False))["parameters"]["tau"]["estimate"] is None


@pytest.mark.parametrize(
    ("labels", "reference"),
    [
        (["Drug", "Placebo/Control"], "Placebo/Control"),
        (["Drug", "usual_care"], "usual_care"),
        (["Drug", "Ｐｌａｃｅｂｏ"], "Ｐｌａｃｅｂｏ"),
        (["A + placebo", "A"], "A"),
    ],
)
def test_the_default_reference_is_the_control(labels, reference):
    arms = simulated(designs=["AB"] * 3).replace({"treatment": dict(zip("AB", labels))})
    assert ea.nma(ea.read(arms)).reference == reference


def test_labels_stay_text_in_a_notebook_and_a_terminal():
    fit = ea.nma(ea.read(simulated().replace({"treatment": {"B": "<script>", "C": "\x1b[2J"}})))
    assert "<script>" not in fit._repr_html_()
    assert "\x1b" not in repr(fit)
