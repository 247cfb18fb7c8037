"""The options of `tipping`."""

from typing import Any, Self

from everyarm.analyses.borrow.spec import OneMethodSpec
from everyarm.core.kinds import Number
from everyarm.core.spec import Options, option
from everyarm.readers.spec import has_effect_threshold


class EffectOrName(Number):
    """`threshold` is a reading option too, where it is the name of a column."""

    def read(self, name: str, value: Any) -> Any:
        is_name = isinstance(value, str) and any(map(str.isalpha, value))
        return value if is_name else super().read(name, value)


class TippingSpec(OneMethodSpec):
    threshold: float | None = option(
        None,
        "The effect that an interval has to exclude for a conclusion to hold, such as an odds ratio of 0.8. By "
        "default, no effect at all. A name, such as PASI75, reads that threshold of an ordered outcome as binary data.",
        EffectOrName(metavar="NUMBER|NAME", remedy="Give an effect as it is read, and not as its log."),
    )

    @classmethod
    def taking(cls, given: Options) -> Self:
        return super().taking(given if has_effect_threshold(given) else {**given, "threshold": None})
