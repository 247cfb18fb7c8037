"""What every verb does first."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from everyarm.core.spec import Option, Options, Spec, checked, options_of
from everyarm.data.dataset import Data
from everyarm.readers.inputs import as_data
from everyarm.readers.joining import Input
from everyarm.readers.spec import ReadSpec

Asked = TypeVar("Asked", bound=Spec)


def keywords_of(spec: type[Spec]) -> Mapping[str, Option]:
    """An analysis's own options, and those with which its data are read."""
    return options_of(spec, ReadSpec)


def data_and_spec(given: Input | Sequence[Input], options: Options, spec: type[Asked]) -> tuple[Data, Asked]:
    known = checked(options, keywords_of(spec))
    return as_data(given, ReadSpec.taking(known)), spec.taking(known)
