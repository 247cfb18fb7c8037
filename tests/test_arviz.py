"""Draws reach ArviZ, and its files, whatever the treatments are called."""

import arviz
import numpy as np

from everyarm.results.arviz_export import to_arviz

LABELS = ["effect[5 mg/kg]", "effect[5 mg∕kg]", "effect[Drug]", "risk[阿司匹林 0.9%]", "slope[mg/m2/day]", "tau"]


def test_every_label_is_summarised_and_saved_as_its_own_variable(tmp_path):
    chains = dict(zip(LABELS, np.random.default_rng(0).normal(size=(len(LABELS), 4, 100))))
    data = to_arviz(chains)
    assert len(arviz.summary(data)) == len(LABELS)
    data.to_netcdf(str(tmp_path / "draws.nc"))
    saved = arviz.from_netcdf(str(tmp_path / "draws.nc")).posterior
    by_label = {variable.attrs["label"]: variable for variable in saved.data_vars.values()}
    for label, draws in chains.items():
        np.testing.assert_array_equal(by_label[label], draws)
        assert (by_label[label].name == label) == ("/" not in label)
