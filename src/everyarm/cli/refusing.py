"""A refusal as the command prints it, with a command to paste for each way of settling it."""

import re
import shlex
from collections.abc import Mapping, Sequence

from everyarm.cli.building import flag_of
from everyarm.core.errors import InputError, Settling
from everyarm.core.spec import Option
from everyarm.render.text import harmless


def _quoted(word: str) -> str:
    """Double quotes suit every shell, where no shell gives anything between them a meaning."""
    if re.fullmatch(r"[\w./:=+-]+", word):
        return word
    return shlex.quote(word) if re.search(r'["$`!]|\\(\\|$)', word) else f'"{word}"'


def _command(typed: Sequence[str], choice: Settling, options: Mapping[str, Option]) -> str:
    added = [
        word
        for name, value in choice.items()
        for text in options[name].kind.to_command(value)
        for word in (flag_of(name), text)
    ]
    return " ".join(map(_quoted, ["everyarm", *typed, *added]))


def refusal_text(refused: InputError, typed: Sequence[str], options: Mapping[str, Option]) -> str:
    """`typed` are the command's arguments, and `options` those that it can take."""
    commands = [_command(typed, choice, options) for choice in refused.choices if choice.keys() <= options.keys()]
    lines = (
        ["", "Run whichever is right:", *(f"  {' '.join(one.splitlines())}" for one in commands)] if commands else []
    )
    return harmless("\n".join([f"Refused. {refused.causes}", *lines]))
