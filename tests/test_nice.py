"""NICE's example of smoking cessation (TSD 4, Dias et al. 2013), whose results are as multinma's tests quote them."""

import re

import numpy as np
import pandas as pd
import pytest

import everyarm as ea

# Hasselblad (1998), Medical Decision Making 18:37: those who stopped, of those in each arm. A is no contact, B
# self-help, C individual counselling and D group counselling.
TRIALS = """
A 75/731, C 363/714; A 9/140, C 23/140, D 10/138; A 2/106, C 9/205; A 58/549, C 237/1561;
A 0/33, C 9/48; B 20/49, C 16/43; A 3/100, C 31/98; A 1/31, C 26/95;
B 11/78, C 12/85, D 29/170; A 6/39, C 17/77; A 79/702, B 77/694; A 18/671, B 21/535;
A 64/642, C 107/761; C 12/76, D 20/74; C 9/55, D 3/26; B 7/66, D 32/127;
A 5/62, C 8/90; A 20/234, C 34/237; A 0/20, D 9/20; A 8/116, B 19/149;
A 95/1107, C 143/1031; A 15/187, C 36/504; A 78/584, C 73/675; A 69/1177, C 54/888
"""
TSD_4 = {"B": (0.49, 0.40, -0.29, 1.31), "C": (0.84, 0.24, 0.39, 1.34), "D": (1.10, 0.44, 0.26, 2.00)}


def smoking():
    arms = [
        (f"Trial {number}", *arm)
        for number, trial in enumerate(TRIALS.split(";"), 1)
        for arm in re.findall(r"(\w) (\d+)/(\d+)", trial)
    ]
    return pd.DataFrame(arms, columns=["study", "treatment", "events", "n"])


def summary(draws):
    return draws.mean(), draws.std(), *np.quantile(draws, [0.025, 0.975])


def test_smoking_cessation():
    fit = ea.bayes(smoking(), priors="published", reference="A", draws=20_000)
    for name, published in TSD_4.items():
        assert summary(fit.posterior[f"effect[{name}]"]) == pytest.approx(published, abs=0.04), name
    assert np.quantile(fit.posterior["tau"], [0.5, 0.025, 0.975]) == pytest.approx([0.82, 0.55, 1.27], abs=0.04)
    assert fit.statistics["residual_deviance"] == pytest.approx(54.0, abs=0.5)
    assert fit.statistics["dic"] == pytest.approx(99.0, abs=2)
