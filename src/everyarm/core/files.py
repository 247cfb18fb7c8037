"""Writing files without losing any."""

import csv
import io
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from everyarm.core.errors import InputError, refusal

FORMULA = re.compile(r"'*[=+\-@\t\r](?![\d.]+([eE][+-]?\d+)?$)")
PARTIAL_SUFFIX = ".everyarm-partial"
WAITS_FOR_A_READER = 0.01, 0.04, 0.15  # seconds


def cannot_be_opened(path: Path | str, error: OSError) -> InputError:
    return refusal(f'"{path}" cannot be opened ({error.strerror})', "Check its name and folder.")


def already_exists(path: Path) -> InputError:
    return refusal(f'"{path}" already exists', "Choose another name, or remove it first.")


@contextmanager
def _refusing_if_unwritable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise refusal(f'"{path}" cannot be written ({error.strerror})', "Close it, or choose another place.") from error


@contextmanager
def _scratch_file(folder: Path) -> Iterator[Path]:
    path = folder / f".{uuid4().hex[:12]}{PARTIAL_SUFFIX}"
    try:
        yield path
    finally:
        with suppress(OSError):
            path.unlink()


def content_of(path: Path) -> bytes | None:
    """What a file that is about to be written holds now, if it is there."""
    with _refusing_if_unwritable(path):
        return path.read_bytes() if path.is_file() else None


def require_writable(paths: Iterable[Path]) -> None:
    """Refuse files that are locked or protected, and leave no trace."""
    one_in_each_folder = {}
    for path in paths:
        one_in_each_folder[path.parent] = path
        with _refusing_if_unwritable(path):
            if path.exists():
                path.open("r+b").close()
                path.rename(path)  # Windows refuses this while any program has the file open
    for path in one_in_each_folder.values():
        with _refusing_if_unwritable(path):
            nearest = next((folder for folder in path.parents if folder.exists()), path.parent)
            with _scratch_file(nearest) as probe:
                probe.touch()


def _write_to_disk(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _put_in_place(source: Path | None, path: Path) -> None:
    """Windows refuses while the file is being read, as it is for a moment by a virus scanner or the app's workers."""
    change = partial(path.unlink, missing_ok=True) if source is None else partial(source.replace, path)
    with _refusing_if_unwritable(path):
        for seconds in WAITS_FOR_A_READER:
            with suppress(PermissionError):
                change()
                return
            time.sleep(seconds)
        change()


def write_together(files: Mapping[Path, bytes | None]) -> None:
    """Write the files in order, and remove those given as None. If one fails, all are left as they were.

    Even if the process is killed, each file holds either what it did before or all of its new content.
    """
    new: dict[Path, Path] = {}
    old: dict[Path, Path] = {}
    changed = {path: content for path, content in files.items() if content_of(path) != content}
    with ExitStack() as scratch:
        for path, content in changed.items():
            with _refusing_if_unwritable(path):
                if content is not None:
                    new[path] = scratch.enter_context(_scratch_file(path.parent))
                    _write_to_disk(new[path], content)
                if path.exists():
                    old[path] = scratch.enter_context(_scratch_file(path.parent))
                    shutil.copyfile(path, old[path])  # copy2 would call CopyFile2, which Wine lacks
                    shutil.copystat(path, old[path])
        with ExitStack() as undo:
            for path in changed:
                _put_in_place(new.get(path), path)
                undo.callback(_put_in_place, old.get(path), path)
            undo.pop_all()


def write_new(files: Mapping[Path, bytes]) -> None:
    """Write files that do not exist yet, or that hold the same already. If one cannot be written, write none."""
    for path, content in files.items():
        if content_of(path) != content and path.exists():
            raise already_exists(path)
    write_together(files)


def require_format(path: Path, found: object, newest: int) -> None:
    if found not in range(1, newest + 1):
        raise refusal(f'"{path}" is in a newer format', "Upgrade everyarm.")


def as_csv(rows: Iterable[Iterable[object]]) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read` takes off again."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        ["'" + cell if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in row] for row in rows
    )
    text = buffer.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel needs the mark to see UTF-8


def read_toml(path: Path, newest: int) -> tuple[int, dict[str, Any]]:
    """Its `format`, which is the newest if it is left out, and all the rest."""
    import tomllib

    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise refusal(f'"{path}" cannot be read ({error})', "Give a TOML file, saved as UTF-8.") from error
    require_format(path, found := settings.pop("format", newest), newest)
    return found, settings
