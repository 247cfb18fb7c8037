"""Commands for a user to paste."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping

from everyarm.core.kinds import Flag
from everyarm.core.spec import Option, Options

IS_WINDOWS = os.name == "nt"


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def as_typed(given: Options, known: Mapping[str, Option]) -> Iterator[str]:
    """The arguments that would give these options."""
    for name, value in given.items():
        if not isinstance(known[name].kind, Flag):
            for text in known[name].kind.to_command(value):
                yield from (flag_of(name), text)
        elif value:
            yield flag_of(name)


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """Double quotes suit every shell, where no shell gives anything between them a meaning."""
    if re.fullmatch(r"[\w./:=+-]+", word):
        return word
    if IS_WINDOWS:
        return _quoted_for_cmd(word)
    return shlex.quote(word) if re.search(r'["$`!]|\\(\\|$)', word) else f'"{word}"'


def _quoted_for_cmd(word: str) -> str:
    """A quote is doubled, since cmd.exe takes \\" for the end of the quotation. So is any backslash before one."""
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""') + '"'
