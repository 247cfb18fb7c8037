"""A document as HTML."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from everyarm.render.blocks import Block, Switch, contents_of

PAGE_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


@cache
def templates_of(package: str) -> Environment:
    """In which every value is text, whatever it holds."""
    environment = Environment(
        loader=PackageLoader(package), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    return environment


def as_fragment(blocks: Iterable[Block], prefix: str = "part") -> str:
    """For a notebook or the app. Its elements' ids start with the `prefix`."""
    return templates_of("everyarm.render").get_template("blocks.html").render(blocks=list(blocks), prefix=prefix)


def as_page(title: str, blocks: Sequence[Block]) -> str:
    """One file that needs no other, and no network."""
    references = dict.fromkeys(name for block in blocks if isinstance(block, Switch) for name in block.by_reference)
    page = templates_of("everyarm.render").get_template("page.html")
    return page.render(
        title=title,
        blocks=blocks,
        prefix="part",
        contents=contents_of(blocks),
        references=list(references),
        policy=PAGE_POLICY,
    )
