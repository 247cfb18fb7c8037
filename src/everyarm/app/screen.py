"""What a tab has been told by the workers, and whether each part of it still holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from everyarm.app.messages import Contents, Drawing, Drawn, Message, Refused, Sections
from everyarm.core.errors import Problem
from everyarm.render.blocks import Block, Bullets

Value = TypeVar("Value")


class Dated(NamedTuple, Generic[Value]):
    value: Value
    is_current: bool


@dataclass
class Screen:
    """When anything changes, all of it is out of date until it is told again. It stays in view meanwhile, dimmed."""

    contents: Contents = field(default_factory=Contents)
    problems: Sequence[Problem] = ()
    _sections: dict[str, Sequence[Block | Drawing] | None] = field(default_factory=dict)
    _pictures: dict[str, Drawn] = field(default_factory=dict)  # by name
    _latest: dict[str, Any] = field(default_factory=dict)  # the other messages, by their type's name
    _current: set[object] = field(default_factory=set)  # sections' titles, drawings, and messages' types

    def outdate(self) -> None:
        self._current = set()

    def take(self, message: Message) -> None:
        match message:
            case Contents():
                self.contents, self.problems = message, ()
            case Refused():
                self.problems = message.problems
                self._sections = {title: own for title, own in self._sections.items() if title in self._current}
                self._latest = {name: one for name, one in self._latest.items() if type(one) in self._current}
            case Sections():
                self._current |= {title for title, own in message.by_title.items() if own is not None}
                self._sections = {
                    title: self._sections.get(title) if own is None else own for title, own in message.by_title.items()
                }
            case Drawn():
                self._pictures[message.drawing.name] = message
                self._current.add(message.drawing)
            case _:
                self._latest[type(message).__name__] = message
        self._current.add(type(message))

    def finish(self) -> None:
        """What was not told again is gone."""
        self._latest = {name: one for name, one in self._latest.items() if type(one) in self._current}

    @property
    def has_current_problems(self) -> bool:
        return Refused in self._current

    @property
    def drawn(self) -> frozenset[Drawing]:
        return frozenset(one for one in self._current if isinstance(one, Drawing))

    def latest(self, kind: str) -> Dated[Any] | None:
        return Dated(one, type(one) in self._current) if (one := self._latest.get(kind)) is not None else None

    def _blocks(self, parts: Sequence[Block | Drawing]) -> Iterator[Dated[Block | Drawing]]:
        for part in parts:
            if isinstance(part, Drawing) and (picture := self._pictures.get(part.name)):
                yield from (Dated[Block | Drawing](block, part in self._current) for block in picture.blocks)
            else:
                yield Dated(part, True)

    @property
    def sections(self) -> dict[str, Dated[list[Dated[Block | Drawing]]]]:
        return {
            title: Dated(list(self._blocks(own)), title in self._current)
            for title, own in self._sections.items()
            if own
        }

    @property
    def blocks(self) -> list[Block | Drawing]:
        """Those that are current."""
        current = (section.value for section in self.sections.values() if section.is_current)
        return [block.value for blocks in current for block in blocks if block.is_current]

    @property
    def complaints(self) -> list[str]:
        """The refusals and warnings."""
        warnings = (block.items for block in self.blocks if isinstance(block, Bullets) and block.is_warning)
        return [*map(str, self.problems), *(item for items in warnings for item in items if "`" in item)]
