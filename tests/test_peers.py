"""The antiplatelet trials, against netmeta 3.2 and metafor 4.8 with their defaults."""

import numpy as np
import pytest
from helpers import PLAIN, effects_of, example_frame
from scipy.special import expit

import everyarm as ea


@pytest.fixture(scope="module")
def network():
    return ea.nma(ea.example("antiplatelet"), estimator="dl", **PLAIN)


@pytest.fixture(scope="module")
def aspirin_against_control():
    arms = example_frame("antiplatelet").query("treatment != 'Aspirin + dipyridamole'")
    return ea.read(arms[arms.duplicated("study", keep=False)])


def test_decomp_design(network):
    assert network.inconsistency().Q.tolist() == pytest.approx([68.0388645, 66.0234937, 2.0153709, 1.0069902])


def test_netsplit(network):
    split = network.table("node_split")
    assert split["direct"] == pytest.approx([0.048306994, -0.779445806, -0.558567433])
    assert split["indirect"] == pytest.approx([0.28074986, -0.48759305, -0.88144893])
    assert split["indirect_se"] == pytest.approx([0.24868709, 0.29073900, 0.33682225])


def test_netrank(network):
    assert network.ranks("lower").score.tolist() == pytest.approx([0.90430812, 0.59569183, 5.1067003e-08])


def test_netmetabin():
    effects = effects_of(ea.nma(ea.example("antiplatelet"), effects="common", likelihood="mantel-haenszel"))
    np.testing.assert_allclose(effects[["estimate", "se"]], [[-0.62042492, 0.085396728], [-0.54760519, 0.070395157]])


@pytest.mark.parametrize(
    ("measure", "want"),
    [("OR", (-0.66348501, 0.094220867)), ("RR", (-0.50394785, 0.072511955)), ("RD", (-0.11115617, 0.015514777))],
)
def test_rma_mh(aspirin_against_control, measure, want):
    fit = ea.nma(aspirin_against_control, measure=measure, effects="common", likelihood="mantel-haenszel")
    assert effects_of(fit).loc["Aspirin", ["estimate", "se"]].tolist() == pytest.approx(want)


@pytest.mark.parametrize(
    ("likelihood", "want"),
    [("conditional", (-0.776434, 0.155599, 0.278134)), ("unconditional", (-0.777069, 0.154570, 0.273298))],
)
def test_rma_glmm(aspirin_against_control, likelihood, want):
    fit = ea.nma(aspirin_against_control, likelihood=likelihood)
    got = [*effects_of(fit).loc["Aspirin", ["estimate", "se"]], fit.parameter_summaries["tau"].estimate]
    assert got == pytest.approx(want, abs=2e-3)


def test_regtest(aspirin_against_control):
    egger = ea.nma(aspirin_against_control, **PLAIN).egger().iloc[0]
    assert (egger.bias / egger.se, egger.p) == pytest.approx((-3.6770187, 0.0036447248))


def test_the_pooled_baseline_is_rma_glmm_on_proportions(network):
    control = network.risks().set_index("treatment").loc["Control"]
    assert (control.estimate, control.upper) == pytest.approx(
        expit([-0.7761197, -0.7761197 + 1.96 * 0.1441797]), abs=1e-3
    )
