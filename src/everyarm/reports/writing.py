"""A report's folder, and the files in it."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from everyarm.core.files import write_new
from everyarm.core.folder import Folder
from everyarm.core.progress import checkpoint
from everyarm.plots.fonts import font_warning, without_font_warnings
from everyarm.plots.style import FigureFormat
from everyarm.render.blocks import Block, Paragraph, Picture, as_first_shown
from everyarm.render.html import as_page
from everyarm.render.spreadsheets import workbook_of
from everyarm.reports.document.composing import compose, title_of
from everyarm.reports.document.evidence import network_plots, trials_plots
from everyarm.reports.document.figures import Begun, Illustrator
from everyarm.reports.judging import blank_judgements
from everyarm.reports.outcome import Outcome
from everyarm.reports.report import Report
from everyarm.reports.second_process import Job, call_by_name
from everyarm.reports.settings import REPORT_RECORD, SETTINGS_FILE
from everyarm.reports.spec import FIGURE_NAMES, FolderSpec
from everyarm.reports.workbook import sheets_of_report

MAIN_FILES = "report.html", "report.docx", "results.xlsx", "results.json"


@dataclass(frozen=True)
class Destination:
    folder: Folder
    formats: Sequence[FigureFormat]  # of the figures
    sources: Mapping[str, bytes]  # the files from which the report can be made again
    reproducing: Sequence[Block]  # and how
    has_settings: bool = False  # it gets the report's own, with their pins
    kept: Mapping[str, bytes] = field(default_factory=dict)  # files that no later report may replace or remove
    ahead: list[Begun] = field(default_factory=list)

    @classmethod
    def with_room(
        cls,
        spec: FolderSpec,
        sources: Mapping[str, bytes],
        reproducing: Sequence[Block],
        inputs: Sequence[Path] = (),
        settings: Literal["always", "if unedited", "never"] = "never",
    ) -> Self:
        """Refused now unless there is room for the main files, the sources, and the last report's figures again."""
        assert spec.out is not None
        folder = Folder(Path(spec.out), REPORT_RECORD, inputs)
        figures = [
            name for name in folder.recorded() if name.startswith("figures/") and Path(name).suffix[1:] in spec.formats
        ]
        has_settings = settings == "always" or (settings == "if unedited" and SETTINGS_FILE in folder.replaceable())
        own = [*MAIN_FILES, *([SETTINGS_FILE] if has_settings else []), *figures]
        folder.require_room(dict.fromkeys(own) | dict(sources))
        return cls(folder, spec.formats, sources, reproducing, has_settings)

    def draw_ahead(self, outcome: Outcome) -> None:
        """Given the frequentist fit, a second process can make these figures while this one samples or compiles."""
        plots = *network_plots(outcome), *trials_plots(outcome)
        with without_font_warnings():
            self.ahead.extend(Illustrator(outcome, "", self.formats).begun_ahead(plots))

    def write(self, report: Report) -> Report:
        """Returns the report as it was written, which may lack a figure or a font."""
        several = len(report.outcomes) > 1
        illustrators = [
            Illustrator(outcome, f"outcome-{at}-" if several else "", self.formats, ahead=self.ahead)
            for at, outcome in enumerate(report.outcomes.values(), 1)
        ]
        each = report.adjusted.each
        of_adjustments = [
            Illustrator(one, f"adjustment-{at}-" if len(each) > 1 else "", self.formats)
            for at, one in enumerate(each, 1)
        ]
        workbook = Job(workbook_of, sheets_of_report(report))
        with without_font_warnings():  # the report gives one for all of its figures
            blocks = compose(illustrators, report.adjusted, of_adjustments, self.reproducing)
        pictures = (block for block in as_first_shown(blocks) if isinstance(block, Picture))
        labels = "".join(picture.files["svg"].decode() for picture in pictures)  # which it holds as text
        drawn = set[str]().union(*(one.drawn for one in illustrators), *(one.drawn for one in of_adjustments))
        outcomes = {one.subject.name: one.finished(drawn) for one in illustrators}
        noted = FIGURE_NAMES if outcomes else drawn  # the outcomes name any that no figure has
        adjusted = replace(report.adjusted, each=[one.finished(noted) for one in of_adjustments])
        written = Report(report.settings, outcomes, adjusted, self.folder.path, font_warning(labels))
        files = _files(written, blocks) | {"results.xlsx": workbook.result()}
        files |= {SETTINGS_FILE: report.settings.as_toml().encode()} if self.has_settings else {}
        checkpoint()
        blank = {} if "judgements" in report.settings.given else blank_judgements(list(outcomes.values()))
        kept = {name: content for name, content in blank.items() if not (self.folder.path / name).exists()}
        write_new({self.folder.path / name: content for name, content in {**kept, **self.kept}.items()})
        self.folder.write(files | dict(self.sources))
        return written


def _as_json(report: Report) -> bytes:
    """Piece by piece, since all the pieces of a large one would take ten times the room of its text."""
    text = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    json.dump(report.to_dict(), text, indent=1, ensure_ascii=False, allow_nan=False)
    return text.detach().getvalue()


def _files(report: Report, blocks: Sequence[Block]) -> dict[str, bytes]:
    title = title_of(report.settings.given.get("title"), list(report.outcomes.values()), report.adjusted)
    about_fonts = [Paragraph(report.font_warning, is_warning=True)] if report.font_warning else []
    pictures = [block for block in as_first_shown(blocks) if isinstance(block, Picture)]
    word = Job(call_by_name, "everyarm.render.word:as_word", title, [*about_fonts, *as_first_shown(blocks)])
    return {
        "report.html": as_page(title, blocks).encode(),
        "results.json": _as_json(report),
        "report.docx": word.result(),
        **{f"figures/{one.name}.{kind}": content for one in pictures for kind, content in one.files.items()},
    }
