"""A folder of results, in which only files that everyarm wrote, and nobody has changed since, are ever replaced."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from everyarm.core.errors import Problem, refusal, refuse_any
from everyarm.core.files import content_of, require_format, require_writable, write_new, write_together

FORMAT = 1

Digests = dict[str, list[str]]  # by file, of each content that is ours


def digest_of(content: bytes) -> str:
    return sha256(content).hexdigest()


def _as_record(digests: Digests) -> bytes:
    return json.dumps({"format": FORMAT, "files": digests}, indent=1).encode()


@dataclass(frozen=True)
class Folder:
    path: Path
    record_name: str  # each kind of result has its own, so that none takes another's files for its leftovers
    inputs: Sequence[Path] = ()

    @property
    def record(self) -> Path:
        return self.path / self.record_name

    def recorded(self) -> Digests:
        if (content := content_of(self.record)) is None:
            return {}
        try:
            stored = json.loads(content)
            found_format = stored["format"]
            files = {name: list(ours) for name, ours in stored["files"].items()} if found_format == FORMAT else {}
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise refusal(f'"{self.record}" is damaged', "Remove it, or choose another folder.") from error
        require_format(self.record, found_format, FORMAT)
        root = self.path.resolve()
        return {name: ours for name, ours in files.items() if (root / name).resolve().is_relative_to(root)}

    def replaceable(self) -> list[str]:
        return [
            name
            for name, ours in self.recorded().items()
            if (content := content_of(self.path / name)) is not None
            and digest_of(content) in ours
            and not any((self.path / name).samefile(one) for one in self.inputs if one.exists())
        ]

    def _differing(self, files: Mapping[str, bytes | None]) -> list[str]:
        return [name for name, content in files.items() if content is None or content_of(self.path / name) != content]

    def require_room(self, files: Mapping[str, bytes | None]) -> None:
        """Refuse now whatever would stop `write`. None stands for content that is not known yet."""
        if self.path.is_file():
            raise refusal(f'"{self.path}" is a file', "Name a folder.")
        replaceable = self.replaceable()
        differing = self._differing(files)
        refuse_any(
            Problem(
                f'"{self.path / name}" is an input, was edited, or was not written by everyarm',
                "Move it, or choose another folder.",
            )
            for name in differing
            if name not in replaceable and (self.path / name).exists()
        )
        leftovers = [name for name in replaceable if name not in files]
        require_writable([self.record, *(self.path / name for name in differing + leftovers)])

    def write(self, files: Mapping[str, bytes]) -> None:
        """Replace the earlier results with these. A failure leaves the earlier ones whole."""
        self.require_room(files)
        recorded = self.recorded()
        written = {name: [digest_of(content)] for name, content in files.items()}
        # Both versions are ours until the last file is in place, so a run that is killed can be repeated.
        both = {name: recorded.get(name, []) + written.get(name, []) for name in recorded | written}
        changes = dict.fromkeys(self.replaceable()) | dict(files)
        write_together({self.record: _as_record(both)} | {self.path / name: one for name, one in changes.items()})
        write_together({self.record: _as_record(written)})

    def adopt(self, files: Mapping[str, bytes]) -> list[Path]:
        """Start a record where there is none. Files in the way may have been edited, so return copies of them."""
        if self.record.exists():
            return []
        found = {
            name: content for name in self._differing(files) if (content := content_of(self.path / name)) is not None
        }
        copies = {
            (self.path / "earlier" / name).with_stem(f"{Path(name).stem}-{digest_of(content)[:8]}"): content
            for name, content in found.items()
        }
        write_new(copies | {self.record: _as_record({name: [digest_of(content)] for name, content in found.items()})})
        return list(copies)
