"""The commands that show data, and fit nothing."""

from collections.abc import Sequence
from pathlib import Path

from everyarm.cli.printing import print_json
from everyarm.core.errors import refusal
from everyarm.core.files import write_new
from everyarm.core.spec import Options
from everyarm.readers.bundled import EXAMPLES, example_path
from everyarm.readers.inputs import as_data
from everyarm.readers.spec import ReadSpec
from everyarm.render.text import as_text


def check_data(files: Sequence[str], given: Options) -> int:
    from everyarm.render.data_summary import describe_data

    data = as_data(files, ReadSpec.taking(given))
    if given.get("json"):
        print_json(data.to_dict())
    else:
        print(as_text(describe_data(data)))
    if "out" in given:
        data.to_csv(given["out"])
    if "plots" in given:
        from everyarm.plots.rendering import rendered

        figures = {"kaplan-meier": data.plot_survival(), "cumulative-hazards": data.plot_cumulative_hazards()}
        write_new({Path(given["plots"], f"{name}.png"): rendered(figure, "png") for name, figure in figures.items()})
    return 0


def show_example(names: Sequence[str], given: Options) -> int:
    if len(names) > 1 or (not names and "out" in given):
        raise refusal("one example can be written out at a time", "Name one.")
    if not names:
        print("\n\n".join(f"{name}\n  {one.about}\n  {one.source}" for name, one in EXAMPLES.items()))
    elif "out" in given:
        write_new({Path(given["out"]): example_path(names[0]).read_bytes()})
    else:
        print(example_path(names[0]).read_text(encoding="utf-8"), end="")
    return 0
