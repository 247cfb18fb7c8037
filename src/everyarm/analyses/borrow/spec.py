"""The options of `borrow`."""

from collections.abc import Mapping
from typing import Any, Literal

from everyarm.analyses.bayesian_spec import BayesianSpec
from everyarm.analyses.borrow.methods import METHODS, RBP, Method
from everyarm.core.kinds import Choice, Labels, Number, NumberOrTable
from everyarm.core.spec import option

ABOUT_METHODS = "How to use the single-arm studies. Each method takes them to be: " + "; ".join(
    f"{method.takes_them_to_be} ({name})" for name, method in METHODS.items()
)


ABOUT_DEFAULT = "By default rbp, or under the published priors hcp."


class OneMethodSpec(BayesianSpec):
    method: str | None = option(None, f"{ABOUT_METHODS}. {ABOUT_DEFAULT}", Choice(choices=tuple(METHODS)))
    alpha: float | None = option(
        None,
        "Under the methods rbp and hpp, the weight of the single-arm studies' patients: from 0, which ignores them, to "
        "1, which counts them in full. By default it is 1 in rbp, and hpp estimates it.",
        Number(least=0, most=1, remedy="Give a weight from 0 to 1."),
    )
    bias: float | Mapping[str, float] | None = option(
        None,
        "A known bias in the single-arm studies, for which they are corrected: the factor by which they overstate the "
        "odds, hazard or rate, where 1 is none; or the amount by which they overstate a mean, where 0 is none. Give "
        "one number for them all, or one for each treatment whose studies are biased.",
        NumberOrTable(metavar="[TREATMENT=]NUMBER"),
    )
    effects: Literal["random", "common"] = option(
        "random", "Under the method rbp, whether effects may vary from trial to trial (random), or not (common)."
    )
    covariates: tuple[str, ...] = option(
        (),
        "Under the method rbp, columns that describe each study, such as its mean age, and that predict its outcome "
        "whatever the treatment. Single-arm studies are adjusted for how they differ from the trials in these.",
        Labels("COLUMN"),
        also="covariate",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["method"] = self.method or ("hcp" if self.priors == "published" else RBP.name)

    @property
    def chosen(self) -> Method:
        return METHODS[str(self.method)]

    def by(self, method: Method, **changes: Any) -> "OneMethodSpec":
        """The same options under another method, less any that it cannot take.

        A weight is for HPP, unless RBP is the method that it was given with.
        """
        own: dict[str, Any] = {"method": method.name}
        if not (method.powered or method.name == self.method == RBP.name):
            own["alpha"] = None
        if method.is_from_paper:
            own |= {"effects": "random", "covariates": ()}
        return OneMethodSpec.taking(vars(self) | own | changes)


class BorrowSpec(OneMethodSpec):
    method: str | None = option(
        None,
        f"{ABOUT_METHODS}. With all, they are set side by side. {ABOUT_DEFAULT}",
        Choice(choices=(*METHODS, "all")),
    )
