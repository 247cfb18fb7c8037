"""The borrowing methods of Singh, Abrams and Bujkiewicz (2021), each as a description."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Method:
    label: str
    about: str
    arm_based: bool = True  # a mean and an SD for each treatment; else a baseline and contrasts
    random_contrasts: bool = False
    shift: str | None = None  # of single-arm studies' means: "free", or "commensurate" with an SD to be estimated
    powered: bool = False
    two_step: bool = False

    @property
    def trials_label(self) -> str:
        return "BGLMM*" if self.arm_based else "BPrandom*" if self.random_contrasts else "BP*"


METHODS = {
    "hcp": Method("HCP", "hierarchical commensurate prior", shift="commensurate"),
    "hpp": Method("HPP", "hierarchical power prior", powered=True),
    "bglmm1": Method("BGLMM I", "arm-based model with the same means for all studies"),
    "bglmm2": Method("BGLMM II", "arm-based model with priors from the single-arm studies", two_step=True),
    "bp": Method("BP", "Begg and Pilote's exchangeable baselines", arm_based=False),
    "bp-bias": Method("BPbias", "exchangeable baselines with a bias for single-arm studies", False, shift="free"),
    "bp-random": Method("BPrandom", "exchangeable baselines and random effects", False, random_contrasts=True),
}
