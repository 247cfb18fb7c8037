"""A simulation's summary and plots, in its folder."""

from pathlib import Path

from everyarm.core.files import as_csv, require_writable
from everyarm.core.folder import Folder
from everyarm.simulation.result import Simulated

SUMMARY = "summary.csv"
RECORD = ".everyarm-simulation.json"


def require_room_for_results(path: Path) -> None:
    """Refuse, before a run, whatever would stop `write_results` after it."""
    folder = Folder(path, RECORD)
    folder.require_room(dict.fromkeys(folder.recorded()))
    require_writable([path / SUMMARY])


def write_results(result: Simulated, path: Path) -> list[Path]:
    """Returns the copies kept of files that no record showed to be unedited."""
    from everyarm.plots.fonts import without_font_warnings
    from everyarm.plots.rendering import rendered

    files = {SUMMARY: as_csv([result.table.columns, *(row.values() for row in result.table.records())])}
    with without_font_warnings():  # the reader's own fonts draw the text of an SVG
        files |= {f"{name}.svg": rendered(figure, "svg") for name, figure in result.plots().items()}
    folder = Folder(path, RECORD)
    copies = folder.adopt(files)
    folder.write(files)
    return copies
