"""A refusal as the command prints it, with a command to paste for each way of settling it."""

from collections.abc import Mapping, Sequence

from everyarm.core.errors import InputError
from everyarm.core.shell import as_typed, command_line
from everyarm.core.spec import Option
from everyarm.render.text import harmless


def refusal_text(refused: InputError, typed: Sequence[str], options: Mapping[str, Option]) -> str:
    """`typed` are the command's arguments, and `options` those that it can take."""
    commands = [
        command_line(["everyarm", *typed, *as_typed(choice, options)])
        for choice in refused.choices
        if choice.keys() <= options.keys()
    ]
    lines = (
        ["", "Run whichever is right:", *(f"  {' '.join(one.splitlines())}" for one in commands)] if commands else []
    )
    return harmless("\n".join([f"Refused. {refused.causes}", *lines]))
