"""From the command's argument to a project that this server alone has open."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from everyarm.app.bringing import Incoming, adopt_settings, replace_file, start_afresh
from everyarm.app.drafts import Draft, Form
from everyarm.app.plan import Plan
from everyarm.app.project import OWN_FOLDER, Project, digest_of, is_project
from everyarm.core.errors import InputError, refusal
from everyarm.core.files import require_writable
from everyarm.readers.bundled import EXAMPLE_PREFIX
from everyarm.reports.settings import SETTINGS_FILE, Settings

USUAL_FOLDER = "everyarm-project"


def _is_free(folder: Path) -> bool:
    """No file that is there could be taken for the project's own."""
    return is_project(folder) or not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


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
    named = Settings.joining(source, {}).files if source.endswith(".toml") else []
    return digest_of(b"".join(Incoming.at(name).content for name in dict.fromkeys([source, *named])))


def _bring(project: Project, source: str, fingerprint: str) -> str:
    """Work goes on where it was left, unless the file has changed. Returns what the user must then be told."""
    name, before = Path(source).name, Plan()
    if (earlier := project.opened.get(name)) == fingerprint:
        return ""
    with suppress(InputError):
        before = Plan.in_folder(project.folder)
    draft = Draft(project, Plan.in_folder(project.folder) if before.outcomes else Plan())
    incoming = Incoming.at(source)
    copy = next((path for path in before.files if Path(path).name == incoming.name), None)
    if source.endswith(".toml"):
        label, notice = adopt_settings(draft, Path(source)), f'The project has started again from "{name}".'
    elif earlier and copy:
        label = replace_file(draft, incoming, Form({"file": [copy]}))
        notice = f'"{name}" has changed since it was last opened, and the project now has the new version.'
    else:
        label, notice = start_afresh(draft, incoming, Form({})), f'The project has started again from "{name}".'
    project.opened[name] = fingerprint
    is_changed = project.change(label, draft.changes(before))
    return f"{notice} Undo brings back what it had before." if is_changed and before.outcomes else ""


@contextmanager
def opened(given: str | None, named_folder: str | None) -> Iterator[tuple[Project, str]]:
    """With a notice for the user, if there is one."""
    source, folder = _source_and_folder(given)
    if named_folder is not None and given is not None and source is None:
        raise refusal("a folder is given, and so is `project`", "Give one.")
    folder = Path(named_folder or folder).absolute()
    if not _is_free(folder):
        raise refusal(f'"{folder}" is in use, and is not a project', "Name a new folder with `project`.")
    fingerprint = source and _fingerprint(source)
    require_writable([folder / OWN_FOLDER / "lock"] if not is_project(folder) else [folder / SETTINGS_FILE])
    lock = FileLock(folder / OWN_FOLDER / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise refusal(f'"{folder}" is open in another everyarm app', "Use that one's page, or stop it first.") from None
    try:
        project = Project(folder)
        yield project, _bring(project, source, fingerprint) if source and fingerprint else ""
    finally:
        lock.release()
