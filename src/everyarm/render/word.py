"""A document as a Word file, with real headings, captions, tables and contents."""

import io
import re
from collections.abc import Sequence
from html import escape
from itertools import takewhile
from typing import Any, Literal

from docx import Document
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT, WD_TAB_LEADER
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Cm, Inches, Pt, RGBColor

from everyarm.render.blocks import (
    Block,
    Bullets,
    Grid,
    Heading,
    Listing,
    Paragraph,
    Picture,
    as_first_shown,
    contents_of,
)
from everyarm.render.word_tables import add_table, column_groups, legal

SHORT_SIDE, LONG_SIDE, MARGIN = 21, 29.7, 2  # centimetres, of A4
PICTURE_HEIGHT = 8.6  # inches
MINUS = re.compile(r"(?<=[ (])-(?=\d)")


def _add_style(document: Any, name: str, size: float, space: float) -> Any:
    style = document.styles.add_style(name, document.styles["Normal"].type)
    style.base_style = document.styles["Normal"]
    style.font.size = Pt(size)
    style.paragraph_format.space_before = style.paragraph_format.space_after = Pt(space)
    style.paragraph_format.line_spacing = 1
    return style


def _new_document(title: str) -> Any:
    document = Document()
    page = document.sections[0]
    page.page_width, page.page_height = Cm(SHORT_SIDE), Cm(LONG_SIDE)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(MARGIN)
    styles = document.styles
    styles["Normal"].font.name = "Calibri"
    styles["Normal"].font.size = Pt(10.5)
    styles["Normal"].paragraph_format.space_after = Pt(6)
    styles["Normal"].paragraph_format.line_spacing = 1.05
    styles["Title"].font.size = Pt(20)
    styles["Caption"].font.color.rgb = RGBColor(0, 0, 0)
    styles["Caption"].paragraph_format.space_before = Pt(8)
    styles["Caption"].paragraph_format.space_after = Pt(4)
    _add_style(document, "Table Text", 8, 1)
    _add_style(document, "Table Note", 8, 3)
    _add_style(document, "Listing", 8, 3).font.name = "Consolas"
    for level in 1, 2, 3:
        style = _add_style(document, f"toc {level}", 9.5, 1 if level == 1 else 0)
        style.font.bold = level == 1
        style.paragraph_format.left_indent = Cm(0.5 * (level - 1))
        style.paragraph_format.tab_stops.add_tab_stop(
            Cm(SHORT_SIDE - 2 * MARGIN), WD_TAB_ALIGNMENT.RIGHT, WD_TAB_LEADER.DOTS
        )
    properties = document.core_properties
    properties.title = legal(title)[:250]
    properties.author = properties.comments = ""
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    _append(footer, _field("PAGE", "1"))
    return document


def _add_styled(document: Any, style: str, text: str = "") -> Any:
    """By the style's id, since python-docx would search all the styles for each paragraph."""
    paragraph = document.add_paragraph(text)
    paragraph._p.style = style.replace(" ", "")
    return paragraph


def _append(paragraph: Any, xml: str) -> None:
    paragraph._p.extend(parse_xml(f"<w:p {nsdecls('w')}>{xml}</w:p>"))


def _add_text(paragraph: Any, text: str) -> None:
    """A line must not end between a minus sign and its number."""
    pieces = (f'<w:t xml:space="preserve">{escape(piece)}</w:t>' for piece in MINUS.split(legal(text)))
    _append(paragraph, f"<w:r>{'<w:noBreakHyphen/>'.join(pieces)}</w:r>")


def _field(instruction: str, value: str) -> str:
    return f'<w:fldSimple w:instr="{instruction}"><w:r><w:t>{value}</w:t></w:r></w:fldSimple>'


def _add_contents(document: Any, blocks: Sequence[Block]) -> None:
    """Only a word processor knows the pages, so each entry has a field for its own."""
    document.add_paragraph().add_run("Contents").bold = True
    for at, heading in contents_of(blocks):
        page = _field(f"PAGEREF _Toc{at} \\h", "")
        text = f"<w:r><w:t>{escape(legal(heading.numbered))}</w:t><w:tab/></w:r>"
        _append(
            _add_styled(document, f"toc {heading.level}"),
            f'<w:hyperlink w:anchor="_Toc{at}">{text}</w:hyperlink>{page}',
        )


def _add_heading(document: Any, heading: Heading, at: int) -> Any:
    paragraph = _add_styled(document, f"Heading {heading.level}")
    text = f"<w:r><w:t>{escape(legal(heading.numbered))}</w:t></w:r>"
    _append(paragraph, f'<w:bookmarkStart w:id="{at}" w:name="_Toc{at}"/>{text}<w:bookmarkEnd w:id="{at}"/>')
    return paragraph


def _add_caption(document: Any, kind: Literal["Table", "Figure"], block: Grid | Picture) -> None:
    caption = _add_styled(document, "Caption", f"{kind} ")
    _append(caption, _field(f"SEQ {kind} \\* ARABIC", str(block.number)))
    caption.add_run(f". {legal(block.title)}. ")
    caption.add_run(legal(block.guide)).bold = False
    caption.paragraph_format.keep_with_next = kind == "Table"
    caption.paragraph_format.keep_together = True


def _add_grid(document: Any, grid: Grid) -> None:
    twips = Cm((LONG_SIDE if grid.needs_wide_page else SHORT_SIDE) - 2 * MARGIN).twips
    first, *further = column_groups(grid, twips)
    _add_caption(document, "Table", grid)
    add_table(document, grid, first, twips)
    for columns in further:
        caption = _add_styled(document, "Caption", f"Table {grid.number}, continued: further columns")
        caption.paragraph_format.keep_with_next = True
        add_table(document, grid, columns, twips)
    _add_styled(document, "Table Note", ("\n" if grid.is_wide else " ").join(map(legal, grid.notes)))


def _add_picture(document: Any, picture: Picture) -> None:
    width, height = picture.inches
    scale = min(Cm(SHORT_SIDE - 2 * MARGIN).inches / width, PICTURE_HEIGHT / height, 1)
    paragraph = document.add_paragraph()
    shape = paragraph.add_run().add_picture(io.BytesIO(picture.files["png"]), Inches(width * scale))
    shape._inline.docPr.set("descr", legal(picture.title))
    layout = paragraph.paragraph_format
    layout.alignment, layout.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
    layout.space_before, layout.space_after = Pt(8), Pt(0)
    _add_caption(document, "Figure", picture)


def _turn_page(document: Any, *, wide: bool) -> None:
    page = document.add_section()
    page.orientation = WD_ORIENT.LANDSCAPE if wide else WD_ORIENT.PORTRAIT
    page.page_width, page.page_height = (Cm(LONG_SIDE), Cm(SHORT_SIDE)) if wide else (Cm(SHORT_SIDE), Cm(LONG_SIDE))


def _is_wide(blocks: Sequence[Block], at: int) -> bool:
    """A heading goes with what follows it."""
    block = blocks[at + len(list(takewhile(lambda one: isinstance(one, Heading), blocks[at:-1])))]
    return isinstance(block, Grid) and block.needs_wide_page


def as_word(title: str, blocks: Sequence[Block]) -> bytes:
    document, blocks = _new_document(title), list(as_first_shown(blocks))
    document.add_heading(legal(title), 0)
    _add_contents(document, blocks)
    is_wide, in_appendices = False, False
    for at, block in enumerate(blocks):
        if _is_wide(blocks, at) != is_wide:
            _turn_page(document, wide=(is_wide := not is_wide))
        match block:
            case Heading():
                heading = _add_heading(document, block, at)
                if block.is_appendix and not in_appendices:
                    heading.paragraph_format.page_break_before = in_appendices = True
            case Paragraph():
                paragraph = document.add_paragraph()
                paragraph.add_run("Warning: " if block.is_warning else "").bold = True
                _add_text(paragraph, block.text)
            case Bullets():
                if block.title:
                    lead = document.add_paragraph()
                    lead.add_run(legal(block.title)).bold = True
                    lead.paragraph_format.keep_with_next = True
                for item in block.items:
                    _add_text(_add_styled(document, "List Bullet"), item)
            case Listing():
                _add_styled(document, "Listing", legal(block.text))
            case Grid():
                _add_grid(document, block)
            case Picture():
                _add_picture(document, block)
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()
