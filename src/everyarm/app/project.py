"""A project's folder: files that `analyze` runs, and the earlier states of them to which the user can go back."""

import json
import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from everyarm.core.errors import Problem, refusal, refuse_any
from everyarm.core.files import content_of, require_format, write_together
from everyarm.core.folder import digest_of
from everyarm.reports.settings import JUDGEMENTS_FILE, SETTINGS_FILE

FORMAT = 1
OWN_FOLDER = ".everyarm-app"
COPIES, TYPED, REPORT = "data", "typed", "report"  # folders: of the user's files, of tables typed in, of the report
REPORT_FILES = {
    "report.html": "Web page",
    "report.docx": "Word",
    "results.xlsx": "Excel, unrounded",
    "results.json": "JSON",
}
MOST_STEPS = 200
ONE_GESTURE = 1.0  # seconds between the changes that a moving slider makes

Changes = Mapping[str, bytes | None]  # by path in the project; None removes the file


class Step(NamedTuple):
    label: str  # of the change that led to it
    files: Mapping[str, str]  # each one's digest


def is_project(folder: Path) -> bool:
    return (folder / OWN_FOLDER).is_dir()


def is_tracked(folder: Path, name: str) -> bool:
    """Whether a project keeps the history of a file with this path. It uses no other."""
    path = Path(name)
    is_data = path.parts[:-1] in ((COPIES,), (TYPED,)) and not path.name.startswith((".", "~"))
    is_inside = (folder / path).resolve() == folder.resolve() / path  # and so is no link to elsewhere
    return (is_data or name in (SETTINGS_FILE, JUDGEMENTS_FILE)) and is_inside


class Project:
    """The files on disk are the truth. An edit that another program makes to them becomes a step like any other."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._record = folder, folder / OWN_FOLDER / "history.json"
        self.steps, self.at = [Step("", {})], 0
        self.opened: dict[str, str] = {}  # the digest of each file that the command was given, by its name
        self._stamps: dict[str, tuple[int, int]] | None = None
        self._gesture: tuple[str, float] | None = None
        if (content := content_of(self._record)) is not None:
            self._load(content)
        self.notice_edits()

    def _load(self, content: bytes) -> None:
        damaged = refusal(f'"{self._record}" is damaged', "Remove it. Only the steps that could be undone are lost.")
        try:
            stored = json.loads(content)
            found_format = stored["format"]
            if found_format == FORMAT:
                self.steps = [Step(one["label"], dict(one["files"])) for one in stored["steps"]]
                self.at, self.opened = range(len(self.steps))[stored["at"]], dict(stored["opened"])
        except (ValueError, LookupError, TypeError) as error:
            raise damaged from error
        require_format(self._record, found_format, FORMAT)
        if not all(
            is_tracked(self.folder, name) and str(digest).isalnum()
            for step in self.steps
            for name, digest in step.files.items()
        ):
            raise damaged

    def _stamps_on_disk(self) -> dict[str, tuple[int, int]]:
        paths = [*self.folder.glob("*"), *self.folder.glob(f"{COPIES}/*"), *self.folder.glob(f"{TYPED}/*")]
        names = {path.relative_to(self.folder).as_posix(): path for path in paths}
        return {
            name: (path.stat().st_mtime_ns, path.stat().st_size)
            for name, path in names.items()
            if is_tracked(self.folder, name) and path.is_file()
        }

    def _copy_of(self, digest: str) -> Path:
        return self.folder / OWN_FOLDER / "states" / digest

    @cached_property
    def _temporary(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="everyarm-")

    def aside(self, content: bytes) -> Path:
        """A private file outside the project, which lasts until the app stops."""
        path = Path(self._temporary.name, digest_of(content))
        write_together({path: content})
        return path

    def close(self) -> None:
        if "_temporary" in vars(self):
            self._temporary.cleanup()

    @property
    def files(self) -> Mapping[str, str]:
        return self.steps[self.at].files

    @property
    def to_undo(self) -> str | None:
        return self.steps[self.at].label if self.at else None

    @property
    def to_redo(self) -> str | None:
        return self.steps[self.at + 1].label if self.at + 1 < len(self.steps) else None

    def notice_edits(self) -> bool:
        """Whether the files were changed by something else."""
        if self.files and not self.folder.is_dir():
            raise refusal(
                "the project's folder has been moved or removed", "Put it back, or start everyarm where it is."
            )
        if (stamps := self._stamps_on_disk()) == self._stamps:
            return False
        found = {name: content_of(self.folder / name) for name in (*stamps, *self.files)}
        # A file that the user has put here may be their only copy, so no step is without it.
        new = {
            name: digest_of(content)
            for name, content in found.items()
            if name not in self.files and content is not None
        }
        if new:
            steps = [step._replace(files={**new, **step.files}) for step in self.steps]
            self._go_to(steps, self.at, {}, {self._copy_of(digest): found[name] for name, digest in new.items()})
        is_changed = self.change("Changes made outside the app", found, is_on_disk=True)
        self._stamps = stamps
        return is_changed or bool(new)

    def remember(self, name: str, digest: str) -> None:
        """That the command was given this file."""
        self.opened[name] = digest
        self._go_to(self.steps, self.at, {}, {})

    def change(self, label: str, changes: Changes, *, is_gesture: bool = False, is_on_disk: bool = False) -> bool:
        """Whether anything differs. The changes of one gesture are undone together."""
        digests = {name: None if content is None else digest_of(content) for name, content in changes.items()}
        files = {name: digest for name, digest in {**self.files, **digests}.items() if digest}
        if files == self.files:
            return False
        earlier, then = self._gesture or ("", 0.0)
        goes_on = is_gesture and earlier == label and time.monotonic() - then < ONE_GESTURE
        steps = [*self.steps[: self.at + (not goes_on)], Step(label, files)][-MOST_STEPS:]
        copies = {self._copy_of(digest): changes[name] for name, digest in digests.items() if digest}
        self._go_to(steps, len(steps) - 1, {} if is_on_disk else changes, copies)
        self._gesture = (label, time.monotonic()) if is_gesture else None
        return True

    def step(self, by: int) -> bool:
        """Undo, or redo."""
        if not 0 <= (at := self.at + by) < len(self.steps):
            return False
        wanted, changes = self.steps[at].files, dict[str, bytes | None]()
        for name in wanted.keys() | self.files.keys():
            if wanted.get(name) != self.files.get(name):
                changes[name] = self._kept(wanted[name]) if name in wanted else None
        self._go_to(self.steps, at, changes, {})
        self._gesture = None
        return True

    def _kept(self, digest: str) -> bytes:
        if (content := content_of(self._copy_of(digest))) is None:
            raise refusal(f'that state is no longer in "{OWN_FOLDER}"', "Make the change yourself.")
        return content

    def _go_to(self, steps: list[Step], at: int, changes: Changes, copies: Mapping[Path, bytes | None]) -> None:
        """In an order that leaves a working project wherever the process is killed."""
        refuse_any(
            Problem(f'"{name}" would be written outside the project', "Put a folder or file in place of the link.")
            for name in changes
            if not is_tracked(self.folder, name)
        )
        record = {"format": FORMAT, "at": at, "opened": self.opened, "steps": [step._asdict() for step in steps]}
        in_order = sorted(changes, key=lambda name: (changes[name] is None, name == SETTINGS_FILE))
        digests_of = ({digest for step in some for digest in step.files.values()} for some in (self.steps, steps))
        unneeded = set.difference(*digests_of)
        write_together(
            {
                **copies,
                **{self.folder / name: changes[name] for name in in_order},
                self._record: json.dumps(record, ensure_ascii=False).encode(),
                **dict.fromkeys(map(self._copy_of, unneeded)),
            }
        )
        self.steps, self.at = steps, at
        if changes:
            self._stamps = self._stamps_on_disk()
