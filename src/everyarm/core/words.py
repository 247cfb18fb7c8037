"""Lists, counts and names in a sentence."""

import re
from collections.abc import Iterable


def in_words(items: Iterable[str], joiner: str = "and", most: int | None = None) -> str:
    items = list(items)
    if most and len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f"{', '.join(items[:-1])} {joiner} {items[-1]}" if len(items) > 1 else "".join(items)


def quoted(labels: Iterable[str], joiner: str = "and", most: int | None = None) -> str:
    return in_words((f'"{label}"' for label in labels), joiner, most)


def range_in_words(low: float, high: float) -> str:
    """One number, if both round to it."""
    return " to ".join(dict.fromkeys((f"{low:.3g}", f"{high:.3g}")))


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def studies_in_words(names: list[str], one: str, many: str) -> str:
    """'Study "A" has' or 'Studies "A" and "B" have'."""
    return f"Study {quoted(names)} {one}" if len(names) == 1 else f"Studies {quoted(names)} {many}"


def plural(noun: str) -> str:
    """As in "odds ratios", "ratios of means" and "differences in survival"."""
    return re.sub(r"(?= (?:of|in|up to) |$)", "s", noun, count=1)
