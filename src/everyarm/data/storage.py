"""Writing files without losing any."""

import csv
import io
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from everyarm.data.errors import refusal

FORMULA = re.compile(r"'*[=+\-@\t\r](?![\d.]+([eE][+-]?\d+)?$)")
PARTIAL_SUFFIX = ".everyarm-partial"


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever interrupts this, the file holds either what it did before or all of `content`."""
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise refusal(f'"{path}" cannot be written ({error.strerror})', "Close it, or choose another place.") from error


def write_new(files: dict[Path, bytes]) -> None:
    """Write files that do not exist yet, or that hold the same already. If one is in the way, write none."""
    for path, content in files.items():
        if path.exists() and not (path.is_file() and path.read_bytes() == content):
            raise refusal(f'"{path}" already exists', "Choose another name, or remove it first.")
    for path, content in files.items():
        write_atomically(path, content)


def as_csv(rows: Iterable[Iterable[object]]) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read` takes off again."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        ["'" + cell if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in row] for row in rows
    )
    text = buffer.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel needs the mark to see UTF-8


def read_toml(path: Path) -> dict[str, Any]:
    """Less its `format`, which may be left out."""
    import tomllib

    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise refusal(f'"{path}" cannot be read ({error})', "Give a TOML file, saved as UTF-8.") from error
    if settings.pop("format", 1) != 1:
        raise refusal(f'"{path}" is in a newer format', "Upgrade everyarm.")
    return settings
