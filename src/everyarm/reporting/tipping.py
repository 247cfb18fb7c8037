"""Tipping points in plain words."""

from everyarm.data.errors import in_words, quoted
from everyarm.results.tipping_points import Finding, TippingPoints


def _rounded(value: float | str) -> str:
    return f"{float(f'{float(value):.2g}'):g}"


def _bias_clause(result: TippingPoints, finding: Finding) -> str:
    whose = f"the {result.biased} under {finding.of}"
    is_factor = result.biased != "mean"
    by = "by a factor of" if is_factor else "by"
    if not finding.changes_at:
        return f"even if single-arm studies misstate {whose} {by} {_rounded(finding.reach or 0)} either way"
    ways: list[str] = []
    for bias in map(float, finding.changes_at):
        size = max(bias, 1 / bias) if is_factor else abs(bias)
        size_in_words = _rounded(size) if not is_factor or size > 1.1 else f"{size:.2f}"
        ways.append(
            f"{'understate' if bias < is_factor else 'overstate'} {'it' if ways else whose} {by} {size_in_words} "
            "or more"
        )
    return f"unless single-arm studies {in_words(ways, 'or')}"


def _sentence(result: TippingPoints, finding: Finding) -> str:
    subject = f"The interval for {finding.treatment}" + " (unanchored)" * finding.unanchored
    claim = f"{subject} {'includes' if finding.conclusion == 'includes' else 'excludes'} {result.threshold:g}"
    if finding.range == "bias":
        return f"{claim} {_bias_clause(result, finding)}."
    if finding.range == "weight":
        if not finding.changes_at:
            return (
                f"{claim} at every weight on the single-arm studies"
                + " that gives an estimate" * finding.has_gaps
                + "."
            )
        return f"{claim} unless the single-arm studies get a weight of about {_rounded(finding.changes_at[0])} or more."
    if not finding.changes_at:
        return f"{claim} whichever single-arm study is left out."
    return f"{claim} unless {quoted(map(str, finding.changes_at), 'or', most=8)} is left out."


def sentences(result: TippingPoints) -> list[str]:
    return [
        _sentence(result, finding) + " Further on, it changes again: see the table." * finding.changes_again
        for finding in result.findings
    ]
