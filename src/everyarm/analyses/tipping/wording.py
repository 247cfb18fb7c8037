"""Tipping points in plain words."""

from collections.abc import Callable
from functools import partial

import numpy as np

from everyarm.analyses.tipping.finding import Finding, Range
from everyarm.core.words import in_words, quoted

SDS = {"tau": "τ", "baseline_sd": "the SD of the baselines", "commensurate_sd": "the size of the bias"}


def _rounded(value: float | str) -> str:
    return np.format_float_positional(float(value), 2, fractional=False, trim="-")


def _factor(value: float | str) -> str:
    """Up or down, to no more figures than the refits can tell."""
    size = max(float(value), 1 / float(value))
    return _rounded(size) if size > 1.1 else f"{size:.2f}"


def _bias_clause(finding: Finding, biased: str) -> str:
    whose = f"the {biased} under {finding.of}"
    is_factor = biased != "mean"
    by = "by a factor of" if is_factor else "by"
    if finding.has_gaps and not finding.changes_at:
        return f"at every bias in {whose} that gives an estimate"
    if not finding.changes_at:
        return f"even if single-arm studies misstate {whose} {by} {_rounded(finding.reach or 0)} either way"
    ways: list[str] = []
    for bias in map(float, finding.changes_at):
        size_in_words = _factor(bias) if is_factor else _rounded(abs(bias))
        verb = "understate" if bias < (1 if is_factor else 0) else "overstate"
        ways.append(f"{verb} {'it' if ways else whose} {by} {size_in_words} or more")
    return f"unless single-arm studies {in_words(ways, 'or')}"


def _prior_clause(finding: Finding) -> str:
    subject = f"the prior on {SDS[str(finding.of)]}"
    if finding.has_gaps and not finding.changes_at:
        return f"at every size of {subject} that gives an estimate"
    if not finding.changes_at:
        return f"even if {subject} is {_rounded(finding.reach or 0)} times smaller or larger"
    ways = [f"{_factor(factor)} times {'larger' if float(factor) > 1 else 'smaller'}" for factor in finding.changes_at]
    return f"unless {subject} is at least about {in_words(ways, 'or')}"


def _weight_clause(finding: Finding) -> str:
    if finding.changes_at:
        return f"unless the single-arm studies get a weight of about {_rounded(finding.changes_at[0])} or more"
    return f"at every weight on the single-arm studies{' that gives an estimate' if finding.has_gaps else ''}"


def _omission_clause(finding: Finding) -> str:
    clauses = []
    if finding.changes_at:
        clauses.append(f"unless {quoted(map(str, finding.changes_at), 'or', most=8)} is left out")
    if finding.rests_on:
        clauses.append(f"but has no estimate without {quoted(finding.rests_on, 'or', most=8)}")
    return ", ".join(clauses) or "whichever single-arm study is left out"


def tipping_sentence(finding: Finding, threshold: float, biased: str, versus: str | None = None) -> str:
    subject = f"{finding.treatment} (unanchored)" if finding.unanchored else finding.treatment
    subject += f" against {versus}" if versus else ""
    claim = f"includes {threshold:g}"
    if finding.conclusion != "includes":
        claim = f"excludes {threshold:g}, lying {finding.conclusion} it,"
    clauses: dict[Range, Callable[[Finding], str]] = {
        "weight": _weight_clause,
        "omitted": _omission_clause,
        "bias": partial(_bias_clause, biased=biased),
        "prior": _prior_clause,
    }
    clause = clauses[finding.range](finding)
    elsewhere = " in the remaining single-arm studies" if finding.range == "bias" else ""
    held = f" with the assumed bias{elsewhere}" if finding.holds_bias else ""
    sentences = [f"Under {finding.model}{held}, the interval for {subject} {claim} {clause}."]
    if finding.replaces_bias:
        sentences.append(f"That is in place of the bias assumed under {finding.of}, and not on top of it.")
    if finding.changes_again:
        sentences.append("Further on, it changes again.")
    if finding.has_gaps and finding.changes_at and finding.range != "weight":
        sentences.append("Part of that range gives no estimate.")
    if finding.is_close:
        sentences.append(f"A limit comes within Monte Carlo error of {threshold:g}, so more draws could change that.")
    return " ".join(sentences)
