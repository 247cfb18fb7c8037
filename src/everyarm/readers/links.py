"""Real patients' rows are not copied. What would have held a copy holds a link: the file's name and its checksum."""

import json
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self

from everyarm.core.errors import refusal
from everyarm.core.files import require_format

FORMAT = 1
OPENING = b"# The patients' rows are confidential, so everyarm keeps only this link to them.\n"


class Link(NamedTuple):
    path: str | None  # None if the rows were in no file
    sha256: str

    @classmethod
    def to(cls, content: bytes, path: str | Path | None = None) -> Self:
        return cls(str(Path(path).resolve()) if path else None, sha256(content).hexdigest())

    @classmethod
    def held_in(cls, content: bytes, name: str) -> Self | None:
        if not content.startswith(OPENING):
            return None
        try:
            stored = json.loads(content.removeprefix(OPENING))
            found_format, link = stored["format"], cls(stored["path"] and str(stored["path"]), stored["sha256"])
        except (ValueError, LookupError, TypeError) as error:
            raise refusal(f'"{name}" is a damaged link to patients\' rows', "Put their file in its place.") from error
        require_format(Path(name), found_format, FORMAT)
        return link

    def as_bytes(self) -> bytes:
        return OPENING + json.dumps({"format": FORMAT, **self._asdict()}).encode()
