"""The compiled kernel on disk is never stale, and damage costs only a compilation."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import copy_folder

import everyarm as ea
from everyarm.cli import main

SMALL_KERNEL = {
    "constants.py": "import numpy as np\nNAMED = 1\nTABLE = np.array([10])\n",
    "dotted.py": "DOTTED = 100\n",
    "steps.py": """
from everyarm.engines.sampler.kernel.compiler import step
@step
def outside(): return 1000
""",
    "kernel/inner.py": """
from everyarm.engines.sampler.kernel.compiler import step
from small import dotted
from small.constants import NAMED, TABLE
from small.steps import outside
@step
def inner(): return NAMED + TABLE[0] + dotted.DOTTED + outside()
""",
    "kernel/outer.py": """
from everyarm.engines.sampler.kernel.compiler import entry
from small.kernel.inner import inner
@entry
def total(): return inner()
""",
}


def python(code, folder):
    """Without bytecode, which can miss an edit within the same second."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=folder, env=environment, text=True).split()


def total_and_source(folder):
    total, hits = python("from small.kernel.outer import total; print(total(), len(total.stats.cache_hits))", folder)
    return int(total), "cache" if int(hits) else "compiled"


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.fixture
def compiled(tmp_path):
    (tmp_path / "small/kernel").mkdir(parents=True)
    for name, source in SMALL_KERNEL.items():
        (tmp_path / "small" / name).write_text(source)
    assert total_and_source(tmp_path) == (1111, "compiled")
    return tmp_path


def test_an_edit_outside_the_kernel_is_compiled_in(compiled):
    for name, old, new, total in [
        ("constants.py", "NAMED = 1", "NAMED = 2", 1112),
        ("constants.py", "[10]", "[20]", 1122),
        ("dotted.py", "100", "200", 1222),
        ("steps.py", "1000", "2000", 2222),
    ]:
        edit(compiled / "small" / name, old, new)
        assert total_and_source(compiled) == (total, "compiled")


def test_the_samplers_cache_follows_the_link_tables_constants(tmp_path):
    copy_folder(Path(ea.__file__).parent, tmp_path / "everyarm")
    name_in_cache = "from everyarm.engines.sampler.kernel.moves import advance; print(advance.py_func.__qualname__)"
    before = python(name_in_cache, tmp_path)
    assert python(f"import everyarm.analyses.borrow.verb; {name_in_cache}", tmp_path) == before
    with (tmp_path / "everyarm/engines/sampler/likelihoods.py").open("a") as source:
        source.write("TABLE_STEPS *= 2\n")
    assert python(name_in_cache, tmp_path) != before


CANCELLED_THEN_SHARED = """
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from everyarm.core.progress import Cancelled, task, watching
from everyarm.engines.sampler.kernel.compiler import announcing_compilation
from small.kernel.outer import total

def run(callback, before=lambda: None):
    with watching(callback), task("Adding"), announcing_compilation():
        before()
        return total()

def cancel(progress):
    if progress.total is None:
        raise Cancelled

def count_announcements(barrier):
    seen = []
    assert run(seen.append, barrier.wait) == 1111
    return sum(progress.task.startswith("Compiling") for progress in seen)

try:
    run(cancel)
except Cancelled:
    print("cancelled", len(total.signatures))
with ThreadPoolExecutor(3) as pool:
    print(*sorted(pool.map(count_announcements, [Barrier(3)] * 3)))
"""


def test_compiling_can_be_cancelled_and_is_announced_once_to_the_thread_that_does_it(compiled):
    shutil.rmtree(compiled / "cache")
    assert python(CANCELLED_THEN_SHARED, compiled) == ["cancelled", "0", "0", "0", "1"]
    assert python(CANCELLED_THEN_SHARED, compiled) == ["0", "0", "0"]  # from the cache


def with_machine_code_changed(content):
    return content.replace((1111).to_bytes(4, "little"), (9999).to_bytes(4, "little"))


def test_a_damaged_cache_is_compiled_again_and_mended(compiled):
    for pattern, damage in [
        ("*.nbi", lambda content: b""),
        ("*.nbc", lambda content: content[: len(content) // 2]),
        ("*.nbc", with_machine_code_changed),
    ]:
        [path] = compiled.rglob(pattern)
        if (damaged := damage(path.read_bytes())) != path.read_bytes():  # processors store a number differently
            path.write_bytes(damaged)
            assert total_and_source(compiled) == (1111, "compiled")
    assert total_and_source(compiled) == (1111, "cache")


def test_the_command_does_not_hide_a_file_that_ends_early(monkeypatch):
    def end_early(*arguments):
        raise EOFError("Ran out of input")

    monkeypatch.setattr("everyarm.cli.fitting.fit_and_print", end_early)
    monkeypatch.setattr(sys, "argv", ["everyarm", "bayes", "example:antiplatelet"])
    monkeypatch.setattr("gc.set_threshold", lambda objects: None)  # the process is not the command's own
    with pytest.raises(EOFError, match="Ran out of input"):
        main()
