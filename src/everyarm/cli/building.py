"""From specs to a command. Values are checked by the specs, so that the command and Python refuse in the same words."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, get_args

import click

from everyarm.core.kinds import Choice, Flag
from everyarm.core.shell import flag_of
from everyarm.core.spec import Group, Option, checked
from everyarm.core.words import quoted

Run = Callable[[tuple[str, ...], dict[str, Any]], int]  # of the arguments and the options typed; gives the exit status


def help_of(option: Option) -> str:
    sentences = [option.about]
    if isinstance(option.kind, Choice):
        sentences.append(f"Choose from {quoted(option.kind.choices, 'or')}.")
    if option.default:
        sentences.append(f"The default is {option.default}.")
    if option.kind.is_repeatable:
        sentences.append("Repeat it to give several.")
    return " ".join(sentences)


def _parameter(option: Option) -> click.Option:
    names = [flag_of(name) for name in (option.name, option.also) if name]
    if isinstance(option.kind, Flag):
        return click.Option([*names, option.name], is_flag=True, help=help_of(option))
    return click.Option(
        [*names, option.name], multiple=option.kind.is_repeatable, metavar=option.kind.metavar, help=help_of(option)
    )


class Command(click.Command):
    def __init__(self, options: Mapping[str, Option], run: Run, arguments: str | None = "FILE...") -> None:
        """`arguments` is how the usage line shows them: in brackets if they may be left out."""
        self.options, self.run = options, run
        parameters: list[click.Parameter] = [*map(_parameter, options.values())]
        if arguments:
            is_required = not arguments.startswith("[")
            parameters.append(click.Argument(["arguments"], nargs=-1, required=is_required, metavar=arguments))
        super().__init__(None, params=parameters)

    def invoke(self, context: click.Context) -> int:
        typed = {
            name: option.kind.from_command(name, context.params[name])
            for name, option in self.options.items()
            if context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE
        }
        return self.run(context.params.get("arguments", ()), checked(typed, self.options))

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        records = {parameter.name: parameter.get_help_record(context) for parameter in self.params}
        for group in get_args(Group):
            if rows := [
                record for name, one in self.options.items() if one.group == group and (record := records[name])
            ]:
                with formatter.section(group):
                    formatter.write_dl(rows)


class Commands(click.Group):
    """Each is built when it is asked for, by a function whose docstring is its help."""

    def __init__(self, builders: Iterable[Callable[[], Command]], **settings: Any) -> None:
        super().__init__(**settings)
        self.builders = {builder.__name__: builder for builder in builders}

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.builders)

    def get_command(self, context: click.Context, name: str) -> Command | None:
        if name not in self.builders:
            return None
        command = self.builders[name]()
        command.name, command.help = name, inspect.getdoc(self.builders[name])
        return command

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, (one.__doc__ or "").partition("\n")[0]) for name, one in self.builders.items()])
