"""A document as HTML."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from everyarm.render.blocks import Block, Switch, contents_of


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("everyarm.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    return environment


def as_fragment(blocks: Iterable[Block]) -> str:
    """For a notebook."""
    return _templates().get_template("blocks.html").render(blocks=list(blocks))


def as_page(title: str, blocks: Sequence[Block]) -> str:
    """One file that needs no other, and no network."""
    references = dict.fromkeys(name for block in blocks if isinstance(block, Switch) for name in block.by_reference)
    page = _templates().get_template("page.html")
    return page.render(title=title, blocks=blocks, contents=contents_of(blocks), references=list(references))
