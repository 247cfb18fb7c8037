"""The options of `reconstruct`."""

from typing import Literal

from everyarm.core.spec import option
from everyarm.readers.curves.spec import CurvesSpec

Falls = Literal["auto", "at-points", "between-points"]


class ReconstructSpec(CurvesSpec):
    falls: Falls = option(
        "auto",
        "Where the curve falls: only at the points, if they have the lower corner of every step; or evenly between "
        "them. Otherwise that is judged from their spacing.",
    )
