"""A report's folder, in which only files that everyarm wrote, and nobody has changed since, are ever replaced."""

import json
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path

from everyarm.data.errors import Problem, refusal, refuse_any
from everyarm.data.storage import write_atomically

MANIFEST = ".everyarm.json"


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()


def _recorded(folder: Path) -> dict[str, list[str]]:
    if not (folder / MANIFEST).exists():
        return {}
    try:
        files = dict(json.loads((folder / MANIFEST).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise refusal(f'"{folder / MANIFEST}" is damaged', "Choose another folder.") from error
    return {
        name: digests for name, digests in files.items() if (folder / name).resolve().is_relative_to(folder.resolve())
    }


def _is_replaceable(path: Path, digests: list[str], inputs: Iterable[Path]) -> bool:
    return (
        path.is_file()
        and _digest(path.read_bytes()) in digests
        and not any(path.samefile(one) for one in inputs if one.exists())
    )


def require_room(folder: Path, files: Mapping[str, bytes | None], inputs: list[Path]) -> None:
    """None stands for content that is not known yet."""
    if folder.is_file():
        raise refusal(f'"{folder}" is a file', "Name a folder.")
    recorded = _recorded(folder)
    refuse_any(
        Problem(
            f'"{path}" is an input, was edited, or was not written by everyarm', "Move it, or choose another folder."
        )
        for name, content in files.items()
        if (path := folder / name).exists()
        and not (path.is_file() and path.read_bytes() == content)
        and not _is_replaceable(path, recorded.get(name, []), inputs)
    )


def write_folder(folder: Path, files: Mapping[str, bytes], inputs: list[Path]) -> None:
    require_room(folder, files, inputs)
    recorded, written = _recorded(folder), {name: [_digest(content)] for name, content in files.items()}

    def record(digests: Mapping[str, list[str]]) -> None:
        write_atomically(folder / MANIFEST, json.dumps({"format": 1, "files": digests}, indent=1).encode())

    # Both versions are ours until the last file is in place, so an interrupted run can be repeated.
    record({name: recorded.get(name, []) + written.get(name, []) for name in {*recorded, *written}})
    for name, content in files.items():
        write_atomically(folder / name, content)
    for name in recorded.keys() - files.keys():
        if _is_replaceable(folder / name, recorded[name], inputs):
            (folder / name).unlink()
    record(written)
