"""Folders of results: no edit is lost, and no failure leaves old and new files mixed."""

import errno
import json
import os
from pathlib import Path

import pandas as pd
import pytest
from helpers import refused, simulated

import everyarm as ea
from everyarm.core.folder import Folder

TRIALS = simulated(designs=["AB"] * 2)
RUN = {"scenario": "S6", "methods": "bp", "workers": 1}


def snapshot(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def restore(files, folder):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def lock(monkeypatch, name):
    """As Windows treats a file that is open elsewhere: it can be read, but not renamed, replaced or removed."""

    def guarded(operation):
        def unless_locked(*paths, **options):
            if name in (Path(path).name for path in paths):
                raise PermissionError(errno.EACCES, "Permission denied")
            return operation(*paths, **options)

        return unless_locked

    for operation in "rename", "replace", "unlink":
        monkeypatch.setattr(os, operation, guarded(getattr(os, operation)))


def forbid(monkeypatch, work):
    monkeypatch.setattr(work, lambda *arguments: pytest.fail("the long work was started"))


def restore_with_trouble(monkeypatch, files, folder, name, trouble):
    """Returns what the folder then holds."""
    files = files | ({name: b"my edits"} if trouble == "edited" else {})
    restore(files, folder)
    if trouble == "locked":
        lock(monkeypatch, Path(name).name)
    return files


@pytest.fixture(scope="module")
def report_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    ea.analyze(TRIALS, better="lower", out=folder)
    return snapshot(folder)


@pytest.fixture(scope="module")
def simulation_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulation")
    ea.simulate(**RUN, replicates=2, out=folder)
    return snapshot(folder)


@pytest.mark.parametrize("name", ["summary.csv", "performance.svg"])
@pytest.mark.parametrize("trouble", ["edited", "locked"])
def test_a_simulation_stops_before_it_runs(tmp_path, monkeypatch, simulation_files, name, trouble):
    files = restore_with_trouble(monkeypatch, simulation_files, tmp_path, name, trouble)
    forbid(monkeypatch, "everyarm.simulation.study._run_missing")
    assert name in refused(ea.simulate, **RUN, replicates=3, out=tmp_path)
    assert snapshot(tmp_path) == files


@pytest.mark.usefixtures("no_workers")
def test_a_simulation_goes_on_once_the_edited_file_is_moved(tmp_path, simulation_files):
    restore(simulation_files, tmp_path)
    (tmp_path / "summary.csv").rename(tmp_path / "mine.csv")
    ea.simulate(**RUN, replicates=3, out=tmp_path)
    assert set(pd.read_csv(tmp_path / "summary.csv").replicates) == {3}
    assert snapshot(tmp_path).keys() == {*simulation_files, "mine.csv"}


@pytest.mark.usefixtures("blank_figures")
def test_a_report_leaves_a_simulation_in_the_same_folder_alone(tmp_path, simulation_files):
    restore(simulation_files, tmp_path)
    ea.analyze(TRIALS, out=tmp_path)
    assert simulation_files.items() <= snapshot(tmp_path).items()


@pytest.mark.parametrize("name", ["report.docx", "results.xlsx", "figures/forest.png"])
@pytest.mark.parametrize("trouble", ["edited", "locked"])
def test_a_report_stops_before_the_analysis(tmp_path, monkeypatch, report_files, name, trouble):
    files = restore_with_trouble(monkeypatch, report_files, tmp_path, name, trouble)
    forbid(monkeypatch, "everyarm.reports.analysing.fit_outcome")
    assert Path(name).name in refused(ea.analyze, TRIALS, out=tmp_path)
    assert snapshot(tmp_path) == files


def test_a_folder_that_cannot_be_made_is_refused_before_the_analysis(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    forbid(monkeypatch, "everyarm.reports.analysing.fit_outcome")
    assert "cannot be written" in refused(ea.analyze, TRIALS, out=tmp_path / "file/report")


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path, "record.json")
    folder.write({"first": b"old", "leftover": b"old", "last": b"old"})
    return folder


NEW = {"first": b"new", "added": b"new", "last": b"new"}


def test_a_file_locked_after_the_check_leaves_the_old_folder_whole(folder, monkeypatch):
    before = snapshot(folder.path)
    monkeypatch.setattr("everyarm.core.folder.require_writable", lambda paths: None)
    lock(monkeypatch, "last")
    assert "last" in refused(folder.write, NEW)
    assert snapshot(folder.path) == before


def test_a_full_disk_leaves_the_old_folder_whole(folder, monkeypatch):
    before, room = snapshot(folder.path), iter([True, True])

    def fill_up(descriptor):
        if not next(room, False):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
    assert "No space" in refused(folder.write, NEW)
    assert snapshot(folder.path) == before


def test_a_write_that_was_killed_at_any_point_can_be_repeated(folder, monkeypatch, tmp_path_factory):
    moments, replace = [], os.replace
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", lambda *paths: (moments.append(snapshot(folder.path)), replace(*paths)))
        folder.write(NEW)
    assert len(moments) > len(NEW)
    for files in moments:
        again = Folder(tmp_path_factory.mktemp("killed"), "record.json")
        restore(files, again.path)
        again.write(dict.fromkeys(NEW, b"newer"))
        assert {(again.path / name).read_bytes() for name in NEW} == {b"newer"}
        assert not (again.path / "leftover").exists()


def test_a_record_from_a_later_release_is_refused(folder):
    folder.record.write_text(json.dumps({"format": 2, "entries": []}))
    assert "newer format" in refused(folder.write, NEW)


def test_an_export_that_fails_writes_nothing(tmp_path, monkeypatch):
    lock(monkeypatch, "run.cmd")
    assert "run.cmd" in refused(ea.bayes(ea.read(TRIALS), draws=200).export_jags, tmp_path)
    assert snapshot(tmp_path) == {}
