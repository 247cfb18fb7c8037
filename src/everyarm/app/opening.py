"""From the command's argument to a project that this server alone has open."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from everyarm.app.adjustments import AS_PATIENTS, bring_table
from everyarm.app.bringing import Incoming, adopt_settings, replace_file, start_afresh
from everyarm.app.drafts import Draft, Form
from everyarm.app.plan import Plan
from everyarm.app.project import OWN_FOLDER, Project, is_project
from everyarm.app.recognising import is_only_for_adjusting
from everyarm.core.errors import InputError, refusal
from everyarm.core.files import require_writable
from everyarm.core.folder import digest_of
from everyarm.readers.bundled import EXAMPLE_PREFIX
from everyarm.readers.links import Link
from everyarm.reports.settings import SETTINGS_FILE, Settings

USUAL_FOLDER = "everyarm-project"


class Opened(NamedTuple):
    project: Project
    notice: str = ""  # for the user
    incoming: Incoming | None = None  # a file whose use the user must choose


def _is_free(folder: Path) -> bool:
    """No file that is there could be taken for the project's own."""
    return is_project(folder) or not folder.exists() or (folder.is_dir() and not any(folder.glob("[!.]*")))


def _source_and_folder(given: str | None) -> tuple[str | None, Path]:
    if given is None:
        return None, Path() if is_project(Path()) else Path(USUAL_FOLDER)
    if given.startswith(EXAMPLE_PREFIX):
        return given, Path(f"{given.removeprefix(EXAMPLE_PREFIX)}-everyarm")
    path = Path(given)
    if path.name == SETTINGS_FILE and is_project(path.parent):
        return None, path.parent
    if path.is_file() or (path.suffix and not path.exists()):
        return given, path.with_name(f"{path.name.replace('.', '-')}-everyarm")
    if _is_free(path):
        return None, path
    return str(path / SETTINGS_FILE) if (path / SETTINGS_FILE).is_file() else None, path / USUAL_FOLDER


def _fingerprint(source: str) -> str:
    """Of a file; and if it holds settings, of those that they name too."""
    settings = Settings.joining(source, {}) if source.endswith(".toml") else None
    named = settings.inputs if settings else []
    files = map(Incoming.at, dict.fromkeys([source, *named]))
    return digest_of(
        b"".join(Link.to(one.content, one.path).as_bytes() if one.is_confidential else one.content for one in files)
    )


def _bring(project: Project, source: str) -> Opened:
    """Work is never started again. It goes on where it was left, and the user is told if the file has changed."""
    name, is_settings = Path(source).name, source.endswith(".toml")
    try:
        before = Plan.in_folder(project.folder)
        fingerprint = _fingerprint(source)
    except InputError as refused:
        if not project.files:
            raise
        return Opened(project, f'"{name}" was not read again, so the project has its own copy. {refused.problems[0]}')
    if not before.is_empty and project.opened.get(name) == fingerprint:
        return Opened(project)
    draft, incoming, result = Draft(project, Plan.in_folder(project.folder)), Incoming.at(source), Opened(project)
    copy = next((path for path in before.files if Path(path).name == incoming.name), None)
    if copy is None and is_only_for_adjusting(incoming):
        project.change(bring_table(draft, incoming, AS_PATIENTS), draft.changes(before))
    elif before.is_empty:
        label = adopt_settings(draft, Path(source)) if is_settings else start_afresh(draft, incoming, Form({}))
        project.change(label, draft.changes(before))
    elif is_settings:
        advice = "The project keeps its own. To start from them again, name a new folder with --project."
        result = Opened(project, f'"{name}" or its data have changed since they were copied. {advice}')
    elif copy is None:
        result = Opened(project, incoming=incoming)
    elif project.files.get(copy) != digest_of(incoming.content):
        project.change(replace_file(draft, incoming, Form({"file": [copy]})), draft.changes(before))
        result = Opened(
            project, f'"{name}" has changed, and the project now has the new version. Undo restores the old.'
        )
    project.remember(name, fingerprint)
    return result


@contextmanager
def opened(given: str | None, named_folder: str | None) -> Iterator[Opened]:
    source, folder = _source_and_folder(given)
    if named_folder is not None and given is not None and source is None:
        raise refusal("a folder is given, and so is `project`", "Give one.")
    folder = Path(named_folder or folder).absolute()
    if not _is_free(folder):
        raise refusal(f'"{folder}" is in use, and is not a project', "Name a new folder with `project`.")
    if source and not is_project(folder):
        _fingerprint(source)  # so that no folder is made for a file that cannot be read
    require_writable([folder / OWN_FOLDER / "lock"] if not is_project(folder) else [folder / SETTINGS_FILE])
    lock = FileLock(folder / OWN_FOLDER / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise refusal(f'"{folder}" is open in another everyarm app', "Use that one's page, or stop it first.") from None
    try:
        with closing(Project(folder)) as project:
            yield _bring(project, source) if source else Opened(project)
    finally:
        lock.release()
