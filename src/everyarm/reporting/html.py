"""A document as HTML."""

from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from everyarm.reporting.blocks import Block


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("everyarm.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment


def as_fragment(blocks: Iterable[Block]) -> str:
    """For a notebook."""
    return _templates().get_template("blocks.html").render(blocks=list(blocks))
