"""Each study's risk of bias or indirectness, from the columns that rate it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from everyarm.core.arrays import Ints
from everyarm.data.dataset import Data
from everyarm.data.rating_names import (
    HIGH,
    OPTIONAL_DOMAIN,
    UNRATED,
    Meaning,
    Topic,
    level_of,
    meaning_of,
    names_a_domain,
)

ADD_RATINGS = "Add a column `rob`, or a table of ratings."


class Ratings(NamedTuple):
    """A level for each study."""

    overall: Ints
    domains: Mapping[str, Ints]
    is_derived: bool  # some study's overall rating is the worst of its domains


def _levels(data: Data, column: str, topic: Topic) -> Ints:
    """A study's rating may be typed on any one of its rows."""
    levels = [level_of(text, topic) for text in data.covariates[column].tolist()]
    return np.maximum.reduceat(np.array(levels), data.first_arm)


def _worst(domains: Mapping[str, Ints]) -> Ints:
    """A domain that was left blank could be the worst, and so leaves the study unrated unless another is high."""
    worst = np.max(list(domains.values()), axis=0)
    for name, levels in domains.items():
        if not OPTIONAL_DOMAIN.fullmatch(name):
            worst[(levels == UNRATED) & (worst < HIGH)] = UNRATED
    return worst


def ratings_of(data: Data, topic: Topic = "rob") -> Ratings | None:
    by_domain: dict[str, Ints] = {}
    for column in data.ratings:
        if (meaning := meaning_of(column) or Meaning("rob", column)).topic == topic:
            by_domain[meaning.domain] = np.maximum(by_domain.get(meaning.domain, UNRATED), _levels(data, column, topic))
    if not by_domain:
        return None
    given = by_domain.pop("", np.full(len(data.studies), UNRATED))
    are_domains = sum(map(names_a_domain, by_domain)) > 1
    overall = np.where(given == UNRATED, _worst(by_domain), given) if are_domains else given
    return Ratings(overall, by_domain, bool((overall != given).any()))


def studies_at(data: Data, level: int, topic: Topic = "rob") -> list[str]:
    ratings = ratings_of(data, topic)
    return [data.studies[at] for at in np.flatnonzero(ratings.overall == level)] if ratings else []


def other_covariates(data: Data) -> list[str]:
    return [name for name in data.covariates if name not in data.ratings]
