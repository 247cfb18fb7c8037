"""The option `bias`: whether these studies can take it, and what it is for each treatment."""

from collections.abc import Iterator, Mapping

from everyarm.core.errors import Problem, refusal, refuse_any, unknown
from everyarm.core.notes import Note
from everyarm.data.dataset import Data
from everyarm.families.links import LINKS, LinkName

Given = float | Mapping[str, float] | None
LOGIT_FOR_BIAS = Note(
    "logit_for_bias", "The link is logit in place of probit, since the assumed bias is a factor on the odds."
)


def with_single_arms(data: Data) -> list[str]:
    """The treatments that have any."""
    return [name for name, arms in zip(data.treatments, data.treatment_total(~data.randomised)) if arms]


def _problems(data: Data, given: Given, link: LinkName) -> Iterator[Problem]:
    borrowed = with_single_arms(data)
    for name in given if isinstance(given, Mapping) else ():
        if name not in data.treatments:
            yield unknown("treatment for `bias` called", name, borrowed)
        elif name not in borrowed:
            yield Problem(f'`bias` names "{name}", which has no single-arm studies', "Leave it out of `bias`.")
    for size in given.values() if isinstance(given, Mapping) else [given]:
        if size is not None and size <= 0 and link != "identity":
            yield Problem(
                f"`bias` is {size:g}, and for these data it is a factor",
                "Give a number above zero, and not its log: 1 is no bias, 2 doubles and 0.5 halves.",
            )


def bias_by_treatment(data: Data, given: Given, link: LinkName) -> dict[str, float]:
    """As it is read, for only those treatments whose studies it changes."""
    refuse_any(_problems(data, given, link))
    if given is None:
        return {}
    table = given if isinstance(given, Mapping) else dict.fromkeys(data.treatments, given)
    none = 0.0 if link == "identity" else 1.0
    return {name: table[name] for name in with_single_arms(data) if table.get(name, none) != none}


def link_for_bias(link: LinkName, *, is_asked: bool) -> LinkName:
    """One on which a bias can be put in words."""
    if LINKS[link].biased:
        return link
    if is_asked:
        raise refusal(
            f"`bias` is a factor on the odds, which the {link} link does not have",
            'Leave `link` out, or set it to "logit".',
        )
    return "logit"
