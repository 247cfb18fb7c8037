"""A result that is saved, pickled or printed as JSON comes back the same. The expected values are the original's."""

import dataclasses
import json
import multiprocessing
import pickle
import zipfile
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from helpers import VARIED_FITS, command_here, refused, simulated, varied_fit

import everyarm as ea
from everyarm.checks.catalogue import applicable


def everything_in(fit, folder):
    found = {"json": fit.to_dict(), "printed": str(fit), "ranks": fit.ranks("lower").to_csv()}
    found |= {name: fit.table(name).records() for name in ("league", *(check.name for check in applicable(fit)))}
    if fit.analysis != "nma":
        fit.export_jags(folder)
        found["jags"] = {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*.*")}
        found["draws"] = pd.util.hash_pandas_object(fit.draws()).sum(), fit.economic_draws(100).to_csv()
    return found


@pytest.mark.parametrize("name", VARIED_FITS)
def test_a_fit_comes_back_whole_from_a_file_and_from_a_pickle(name, tmp_path):
    fit = varied_fit(name)
    unpickled = pickle.loads(pickle.dumps(fit))
    fit.save(tmp_path / "fit.everyarm")
    loaded = ea.load(tmp_path / "fit.everyarm")
    assert (type(loaded), loaded.spec, loaded.note_details) == (type(fit), fit.spec, fit.note_details)
    original = everything_in(fit, tmp_path / "original")
    assert everything_in(loaded, tmp_path / "loaded") == original
    assert everything_in(unpickled, tmp_path / "unpickled") == original
    loaded.save(tmp_path / "fit.everyarm")  # which would be refused if its bytes differed


def values_in(value):
    yield value
    if dataclasses.is_dataclass(value) and type(value).__name__ != "Measure":
        value = {part.name: getattr(value, part.name) for part in dataclasses.fields(value)}
    if isinstance(value, Mapping | tuple | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from values_in(item)


@pytest.mark.parametrize("name", VARIED_FITS)
def test_a_fit_holds_no_function(name):
    assert not [value for value in values_in(varied_fit(name)) if callable(value)]


def test_a_loaded_fit_shows_its_numbers_without_fitting_anything(tmp_path, monkeypatch):
    printed = {}
    for name in VARIED_FITS:
        varied_fit(name).save(tmp_path / name)
        printed[name] = varied_fit(name).to_dict()
    for work in "engines.sampler.running.run_chains", "analyses.nma.fit.work_out":
        monkeypatch.setattr(f"everyarm.{work}", lambda *given: pytest.fail("something was fitted again"))
    assert {name: ea.load(tmp_path / name).to_dict() for name in VARIED_FITS} == printed


def test_fits_come_back_from_a_pool_of_processes():
    tables = [simulated(seed) for seed in range(3)]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        fits = pool.map(ea.nma, tables)
    for fit, table in zip(fits, tables):
        pd.testing.assert_frame_equal(fit.node_split(), ea.nma(table).node_split())


@pytest.mark.parametrize(
    "make",
    [
        lambda: ea.borrow("example:spondylitis", method="all"),
        lambda: ea.tipping("example:spondylitis", draws=50),
        lambda: ea.simulate("S6", methods="bp", replicates=1, workers=1),
    ],
    ids=["all methods", "tipping", "simulation"],
)
@pytest.mark.usefixtures("no_workers")
def test_the_results_of_several_fits_come_back_too(make, tmp_path):
    result = make()
    result.save(tmp_path / "saved")
    (tmp_path / "printed.json").write_text(json.dumps(result.to_dict()))
    for again in ea.load(tmp_path / "saved"), ea.load(tmp_path / "printed.json"), pickle.loads(pickle.dumps(result)):
        assert (again.to_dict(), str(again)) == (result.to_dict(), str(result))


@pytest.mark.parametrize("line", ["nma --measure RR", "bayes --measure RD"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])  # the latter is what PowerShell's > writes
def test_the_commands_json_loads_with_its_tables(line, encoding, tmp_path):
    extra = "example:antiplatelet", "--json", "--show", "all", "--better", "lower", "--save", tmp_path / "fit"
    (tmp_path / "fit.json").write_text(command_here(*line.split(), *extra).stdout, encoding=encoding)
    whole, loaded = ea.load(tmp_path / "fit"), ea.load(tmp_path / "fit.json")
    for name in "effects", "league", "risks", "parameters", *(check.name for check in applicable(whole)):
        pd.testing.assert_frame_equal(getattr(loaded, name)(), getattr(whole, name)(), check_dtype=False)
        assert getattr(loaded, name)().attrs == getattr(whole, name)().attrs
    pd.testing.assert_frame_equal(loaded.ranks("lower"), whole.ranks("lower"))


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.fixture
def saved(tmp_path):
    varied_fit("bayes").save(tmp_path / "fit")
    return tmp_path / "fit"


def test_the_file_is_json_and_plain_arrays(saved):
    with zipfile.ZipFile(saved) as archive:
        assert json.loads(archive.read("result.json"))["format"] == 1
        arrays = [np.load(archive.open(name), allow_pickle=False) for name in archive.namelist()[1:]]
    assert any(np.array_equal(array, varied_fit("bayes").posterior["tau"]) for array in arrays)


def test_a_pickle_inside_the_file_is_never_opened(saved, tmp_path):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "opened"), "w")

    np.save(tmp_path / "array.npy", np.array([Marker()], dtype=object))
    content = (tmp_path / "array.npy").read_bytes()
    assert "damaged" in refused(ea.load, rewritten(saved, lambda members: members.update({"arrays/1.npy": content})))
    assert not (tmp_path / "opened").exists()


@pytest.mark.parametrize(
    ("old", "new", "named"), [(b'"format": 1', b'"format": 2', "newer format"), (b'"Sampled"', b'"Popen"', "damaged")]
)
def test_a_later_format_or_an_unknown_type_is_refused(saved, old, new, named):
    rewritten(saved, lambda members: members.update({"result.json": members["result.json"].replace(old, new, 1)}))
    assert named in refused(ea.load, saved)


def test_a_damaged_file_is_refused_or_whole(saved):
    content, rng = saved.read_bytes(), np.random.default_rng(0)
    for at in rng.integers(4, len(content), 25):
        saved.write_bytes(content[:at])
        assert "damaged" in refused(ea.load, saved)
        saved.write_bytes(content[:at] + bytes([content[at] ^ 16]) + content[at + 1 :])
        with suppress(ea.InputError):
            assert ea.load(saved).to_dict() == varied_fit("bayes").to_dict()


def test_what_is_no_result_is_named(tmp_path):
    ea.example("spondylitis").to_csv(tmp_path / "data.csv")
    (tmp_path / "check.json").write_text(json.dumps(ea.example("spondylitis").to_dict()))
    varied_fit("bayes").save_draws(tmp_path / "draws.xlsx", runs=10)
    for name in "data.csv", "check.json", "draws.xlsx":
        assert "is not a result" in refused(ea.load, tmp_path / name)
    assert "cannot be opened" in refused(ea.load, tmp_path / "absent")


def test_saving_replaces_nothing(saved):
    before = saved.read_bytes()
    assert "already exists" in refused(varied_fit("nma").save, saved)
    assert saved.read_bytes() == before
