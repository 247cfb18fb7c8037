"""Any source as sheets of text cells."""

import codecs
import math
import os
import sys
from functools import cache, partial
from hashlib import sha256
from os import PathLike
from pathlib import Path

from charset_normalizer import from_bytes

from everyarm.core.errors import refusal
from everyarm.core.files import cannot_be_opened
from everyarm.core.limits import LIMITS, require_within
from everyarm.readers.bundled import resolve
from everyarm.readers.frames import Frame, frame_rows
from everyarm.readers.links import Link
from everyarm.readers.sheets import TOO_BIG, Opened, Sheet
from everyarm.readers.stored_tables import PROGRAMS, stored_rows
from everyarm.readers.text_tables import bugs_blocks, text_sheets

Source = str | PathLike[str] | Frame | Opened


@cache  # a report reads its input once for each outcome and scenario
def standard_input() -> bytes:
    return sys.stdin.buffer.read(LIMITS["bytes in a file"] + 1)


def content_at(path: str, *, is_piped: bool = False) -> bytes:
    try:
        if is_piped:
            content = standard_input()
        else:
            with Path(path).open("rb") as file:
                content = file.read(LIMITS["bytes in a file"] + 1)
    except OSError as error:
        raise cannot_be_opened(path, error) from error
    require_within("bytes in a file", len(content), TOO_BIG)
    return content


def followed(content: bytes, name: str) -> bytes:
    """A link gives way to the file that it names, if that is still the same."""
    if (link := Link.held_in(content, name)) is None:
        return content
    if link.path and Path(link.path).is_file() and Link.to(found := content_at(link.path)).sha256 == link.sha256:
        return found
    fate = f'"{link.path}" is gone or has changed' if link.path else "they were in no file"
    raise refusal(
        f'"{name}" stands for confidential rows of patients, which were not stored, and {fate}',
        "Bring their file again in its place. Set `patients` to keep a copy.",
    )


def open_source(source: Source, encoding: str | None) -> list[Opened]:
    """One, unless it is a BUGS file with several tables."""
    if isinstance(source, Opened):
        return [source]
    if not isinstance(source, str | PathLike):
        return [Opened("DataFrame", [Sheet(partial(enumerate, frame_rows(source), 1))])]
    path = os.fsdecode(resolve(source) if isinstance(source, str) else source)
    if "\0" in path:
        raise refusal("the path has a null character", "Give the path of a file, and not its content.")
    name, content = "standard input" if source == "-" else Path(path).name, content_at(path, is_piped=source == "-")
    return open_content(followed(content, name), name, encoding)


def open_content(content: bytes, name: str, encoding: str | None = None) -> list[Opened]:
    if not content:
        raise refusal(f'"{name}" holds no table', "Give a header, and a row for each arm.")
    checksum, suffix = sha256(content).hexdigest(), Path(name).suffix.casefold()
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from everyarm.readers.workbooks import workbook_sheets

        return [Opened(name, workbook_sheets(content, name), checksum)]
    if suffix in PROGRAMS:
        return [Opened(name, [Sheet(partial(enumerate, stored_rows(content, name, suffix), 1))], checksum)]
    text, used = _decoded(content, name, encoding)
    require_within("rows", max(text.count("\n"), text.count("\r")) - 1, TOO_BIG)
    return [Opened(name, text_sheets(block), checksum, used, before) for block, before in bugs_blocks(text)]


def codec_name(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name.replace("-", "_")
    except (LookupError, ValueError):
        raise refusal(f'there is no encoding "{encoding}"', "Name one such as cp1251, or leave it out.") from None


def _decoded(content: bytes, name: str, encoding: str | None) -> tuple[str, str]:
    """The text and its encoding: that of a byte-order mark, else UTF-8 if it is valid, else the one named."""
    named = codec_name(encoding or "cp1252")
    possible = ["utf_8", "utf_16", "utf_32", named, f"{named}_le"]  # without a mark, UTF-16 is in Windows's order
    # A table looks like no language, so no reading is judged by its looks.
    readings = from_bytes(content, cp_isolation=possible, threshold=math.inf, preemptive_behaviour=False)
    # Plain letters in UTF-16 are valid UTF-8 too, with a null after each.
    texts = (one for one in readings if "\0" not in str(one))
    if (reading := max(texts, key=lambda one: one.encoding == "utf_8", default=None)) is None:
        raise refusal(
            f'"{name}" is neither a workbook nor text in {encoding or "a known encoding"}',
            "Save it as UTF-8 CSV or as xlsx. If it is text, you can name its `encoding` instead.",
        )
    return str(reading), codec_name(reading.encoding)
