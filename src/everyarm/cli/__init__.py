"""The `everyarm` command. Each subcommand imports only what it uses."""

import io
import sys

INTERRUPTED = 130


def main() -> None:
    import click

    from everyarm.cli.commands import everyarm
    from everyarm.cli.process import collect_seldom, defer_numpy_tools, let_idle_threads_sleep
    from everyarm.core.errors import InputError
    from everyarm.core.progress import watching
    from everyarm.core.progress_display import ProgressDisplay

    collect_seldom()
    let_idle_threads_sleep()
    if everyarm.builders.keys() & sys.argv[1:2]:  # the list of commands needs no NumPy
        defer_numpy_tools()
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # Windows would give a pipe an encoding without τ
    try:
        with ProgressDisplay() as display, watching(display):
            # On Windows, click would take --scenario "S1*" for the files of that name, however it was quoted.
            sys.exit(everyarm.main(prog_name="everyarm", standalone_mode=False, windows_expand_args=False))
    except InputError as refused:
        from everyarm.cli.refusing import refusal_text

        command = everyarm.get_command(click.Context(everyarm), sys.argv[1])
        print(refusal_text(refused, sys.argv[1:], command.options if command else {}), file=sys.stderr)
        sys.exit(2)
    except click.ClickException as misuse:
        misuse.show()
        sys.exit(misuse.exit_code)
    except click.Abort as stop:
        # Click takes any EOFError for a user who left a prompt. There are no prompts here.
        if isinstance(stop.__cause__, EOFError):
            raise stop.__cause__ from None
        sys.exit(INTERRUPTED)
