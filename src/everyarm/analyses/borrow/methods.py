"""The borrowing methods, each as a description: our own, and the seven of Singh, Abrams and Bujkiewicz (2021)."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Method:
    name: str
    label: str
    about: str
    takes_them_to_be: str  # what it assumes of the single-arm studies, in plain words
    arm_based: bool = True  # a mean and an SD for each treatment; else a baseline and contrasts
    random_contrasts: bool = False
    shift: Literal["free", "commensurate"] | None = None  # of single-arm studies' means; the latter with an unknown SD
    powered: bool = False
    two_step: bool = False

    @property
    def is_from_paper(self) -> bool:
        return self != RBP

    @property
    def in_full(self) -> str:
        return f"{self.about}, {self.label}"

    @property
    def takes_alpha(self) -> bool:
        return self.powered or not self.is_from_paper

    @property
    def trials_label(self) -> str:
        if not self.is_from_paper:
            return f"{self.label}*"
        if self.arm_based:
            return "BGLMM*"
        return "BPrandom*" if self.random_contrasts else "BP*"


RBP = Method(
    "rbp",
    "RBP",
    "robust baseline prediction",
    "run in settings like the trials', with a bias that is probably modest",
    arm_based=False,
    random_contrasts=True,
    shift="commensurate",
)
METHODS = {
    method.name: method
    for method in (
        RBP,
        Method(
            "hcp",
            "HCP",
            "the hierarchical commensurate prior",
            "biased by a modest amount that the data estimate",
            shift="commensurate",
        ),
        Method("hpp", "HPP", "the hierarchical power prior", "like the trials, but worth less", powered=True),
        Method(
            "bglmm1",
            "BGLMM I",
            "the bivariate generalised linear mixed model, with the same means for all studies",
            "unbiased, though they may vary more",
        ),
        Method(
            "bglmm2",
            "BGLMM II",
            "the bivariate generalised linear mixed model, in two steps",
            "the source of the priors for the trials",
            two_step=True,
        ),
        Method(
            "bp",
            "BP",
            "Begg and Pilote's model of exchangeable baselines, with a common effect",
            "like the trials, all with one effect",
            arm_based=False,
        ),
        Method(
            "bp-bias",
            "BPbias",
            "Begg and Pilote's model, with a bias for single-arm studies",
            "biased by any amount, with one effect for all",
            arm_based=False,
            shift="free",
        ),
        Method(
            "bp-random",
            "BPrandom",
            "Begg and Pilote's model, with random effects",
            "like the trials, with effects that vary",
            arm_based=False,
            random_contrasts=True,
        ),
    )
}
SEPARATE_MEANS = Method(
    "separate", "Separate means", "no borrowing, to measure conflict", "unrelated to the trials", shift="free"
)
