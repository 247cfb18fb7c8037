"""What differs on Windows: the shell, pipes and folders that cannot be written."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from helpers import command_here, simulated

import everyarm as ea
from everyarm.core.files import write_together
from everyarm.core.shell import as_typed, command_line
from everyarm.reports.spec import OF_REPORT

AWKWARD = ["S1*", "year>=2000", "a & b", "Mine's", 'say "a" & b', "$5!", "50% off", "C:\\my data\\", 'a\\"b', "^", ""]


def test_this_systems_shell_hands_over_the_words_of_a_printed_command():
    line = command_line([sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))", *AWKWARD])
    assert json.loads(subprocess.check_output(line, shell=True)) == AWKWARD


def test_cmd_is_given_no_single_quotes(monkeypatch):
    """By the rules in Microsoft's "Parsing C command-line arguments"."""
    monkeypatch.setattr("everyarm.core.shell.IS_WINDOWS", True)
    assert command_line(["nma", "$5", 'a "b"', "C:\\my data\\"]) == r'nma "$5" "a ""b""" "C:\my data\\"'


def test_a_flag_is_typed_without_a_value():
    given = {"patients": True, "pdf": False, "order": ("A", "B")}
    assert command_line(as_typed(given, OF_REPORT)) == "--patients --order A --order B"


def test_an_argument_is_not_taken_for_a_pattern_of_files(tmp_path):
    simulated().replace({"treatment": {"B": "A*"}}).to_csv(tmp_path / "trials.csv", index=False)
    (tmp_path / "A").touch()
    printed = command_here("nma", "trials.csv", "--reference", "A*", "--json", cwd=tmp_path).stdout
    assert json.loads(printed)["reference"] == "A*"


def test_json_is_ascii():
    printed = command_here("nma", "example:antiplatelet", "--json").stdout
    assert printed.isascii()
    assert any("τ" in note for note in json.loads(printed)["notes"])


def test_a_file_that_is_being_read_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    (path := tmp_path / "settings.toml").write_bytes(b"old")
    with path.open() as reading:
        if os.name != "nt":  # where an open file is no obstacle
            monkeypatch.setattr(os, "replace", Mock(side_effect=PermissionError))
        monkeypatch.setattr("time.sleep", lambda seconds: (reading.close(), monkeypatch.undo()))
        write_together({path: b"new"})
    assert path.read_bytes() == b"new"


@pytest.mark.skipif("NUMBA_CACHE_DIR" in os.environ, reason="NUMBA_CACHE_DIR names another folder")
def test_no_kernel_is_cached_in_the_package():
    from everyarm.engines.hazards import kernel
    from everyarm.engines.sampler.kernel import mixing, moves

    entries = [one for module in (kernel, mixing, moves) for one in vars(module).values() if hasattr(one, "stats")]
    folders = {one.stats.cache_path for one in entries} - {None}
    assert len(folders) == 2
    assert not any(Path(folder).is_relative_to(Path(ea.__file__).parent) for folder in folders)
