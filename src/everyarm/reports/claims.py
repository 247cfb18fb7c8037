"""A claim in plain words, whose firmness follows its certainty (Santesso et al. 2020)."""

from everyarm.reports.findings import Claim, Extent

DOUBTS: dict[Extent, str] = {
    "perhaps slight": ", though perhaps by too little to matter",
    "slight": ", though an important effect is not ruled out",
    "perhaps none": ", though there could be no effect",
    "perhaps opposite": ", though the opposite could be true",
    "perhaps important": ", though an important effect is not ruled out",
}


def claim_in_words(claim: Claim, subject: str, versus: str, *, is_plural: bool = False) -> str:
    """Without its full stop."""
    if claim.certainty == "very low":
        return (
            f"The evidence is very uncertain about the effect of {subject} on {claim.outcome}, compared with {versus}"
        )
    verb, rest = "reduce" if claim.reduces else "increase", ""
    if claim.extent in ("unimportant", "perhaps important"):
        verb, rest = "make", " little or no difference to"
    verb += "" if is_plural or claim.certainty == "low" else "s"
    hedge = {"high": "", "moderate": "probably ", "low": "may "}[claim.certainty]
    hedge += "slightly " if claim.extent == "slight" else ""
    return f"{subject} {hedge}{verb}{rest} {claim.outcome}, compared with {versus}{DOUBTS.get(claim.extent, '')}"


def share_in_words(share: float) -> str:
    """Studies can move an estimate without making it more precise."""
    return f"{share:.0%} non-randomised evidence" if share >= 0.005 else "moved by non-randomised evidence"


def grounds_of(claim: Claim) -> str:
    rating = f"{'proposed' if claim.is_proposed else 'judged'} certainty: {claim.certainty}"
    return rating if claim.not_randomised is None else f"{rating}; {share_in_words(claim.not_randomised)}"
