"""The sliders for the weight and the bias of single-arm studies, with their tipping points."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from everyarm.analyses.borrow.spec import OneMethodSpec
from everyarm.app.messages import Biases, Tipped, TippingMark
from everyarm.core.spec import Options
from everyarm.core.words import in_words

OF_SLIDERS = "method", "priors", "alpha", "bias"  # the priors may choose the method
WEIGHTS = 0, 0.0001, 0.0003, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, *(tenths / 10 for tenths in range(2, 11))


class Slider(NamedTuple):
    label: str
    steps: Sequence[float]
    value: float
    reading: str  # its value in words
    ends: tuple[str, str]
    tipping: Sequence[TippingMark]
    treatments: Sequence[str] = ()  # whose bias it sets

    def position(self, value: float) -> float:
        """In steps."""
        return float(np.interp(value, self.steps, range(len(self.steps))))


def _bias_in_words(bias: float, biases: Biases) -> str:
    if bias == biases.neutral:
        return "None"
    verb = "overstate" if bias > biases.neutral else "understate"
    size = f"a factor of {max(bias, 1 / bias):.3g}" if biases.neutral else f"{abs(bias):g}"
    return f"They {verb} the {biases.acts_on} by {size}"


def sliders_of(options: Options, biases: Biases | None, tipped: Tipped | None) -> Iterator[Slider]:
    marks, spec = (
        tipped.marks if tipped else (),
        OneMethodSpec(**{name: options[name] for name in OF_SLIDERS if name in options}),
    )
    if spec.chosen.takes_alpha:
        unset = "Estimated from the data" if spec.chosen.powered else "1"
        reading = unset if spec.alpha is None else f"{spec.alpha:g}"
        own = [mark for mark in marks if not mark.slider]
        ends = "0: ignored", "1: in full"
        yield Slider(
            "Weight of their patients (alpha)", WEIGHTS, 1 if spec.alpha is None else spec.alpha, reading, ends, own
        )
    if biases is None:
        return
    for name, treatments in biases.groups.items():
        given = biases.neutral if spec.bias is None else spec.bias
        values = [given.get(one, biases.neutral) if isinstance(given, Mapping) else given for one in treatments]
        reading = _bias_in_words(values[0], biases) if len(set(values)) == 1 else "It differs between them"
        own = [mark for mark in marks if mark.slider == name]
        label = f"Bias in the studies of {name}" + (f" ({in_words(treatments, most=3)})" if treatments[1:] else "")
        yield Slider(label, biases.steps, values[0], reading, ("Understated", "Overstated"), own, treatments)
