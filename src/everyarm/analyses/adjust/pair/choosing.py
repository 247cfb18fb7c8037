"""Which arms are compared, and through which."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from everyarm.analyses.adjust.spec import NO_ANCHOR, AdjustSpec
from everyarm.core.arrays import Flags, Floats
from everyarm.core.errors import InputError, Problem, each_of, refusal, refuse_any, unknown
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import counted, quoted
from everyarm.data.populations import FEWEST_PATIENTS, PatientArm, Population, PublishedArm, Studies


@dataclass(frozen=True, eq=False, kw_only=True)
class Pair:
    studies: Studies
    own: tuple[PatientArm, ...]  # the index treatment's, and then any anchor's
    published: tuple[PublishedArm, ...]  # likewise the comparator's, and then any anchor's
    notes: Notes

    @property
    def is_anchored(self) -> bool:
        return len(self.own) == 2

    @property
    def anchor(self) -> str | None:
        return self.own[1].treatment if self.is_anchored else None

    @property
    def anchoring_in_words(self) -> str:
        return f'anchored by "{self.anchor}"' if self.is_anchored else "unanchored"

    @property
    def treatment(self) -> str:
        return self.own[0].treatment

    @property
    def comparator(self) -> str:
        return self.published[0].treatment

    @property
    def target(self) -> str:
        return self.published[0].study

    @property
    def population(self) -> Population:
        return self.studies.populations[self.target]

    @cached_property
    def covariates(self) -> Floats:
        return np.vstack([arm.covariates for arm in self.own])

    @cached_property
    def arms(self) -> Flags:
        """(arms, patients)"""
        return np.repeat(np.eye(len(self.own), dtype=bool), list(map(len, self.own)), axis=1)


def _the_one(option: str, given: str | None, among: Iterable[str], what: str) -> str:
    """`among` is not empty."""
    names = list(dict.fromkeys(among))
    if given is not None and given not in names:
        raise InputError(replace(unknown(f"{what} called", given, names), choices=each_of(option, names)))
    if given is None and len(names) > 1:
        raise refusal(
            f"{quoted(names, most=8)} could each be the {what}", f"Name one with `{option}`.", each_of(option, names)
        )
    return given or names[0]


def _anchor(spec: AdjustSpec, shared: list[str]) -> str | None:
    if spec.anchor == NO_ANCHOR and NO_ANCHOR not in shared:
        return None
    if not shared and spec.anchor is not None:
        raise refusal(f'"{spec.anchor}" is not in both studies, which share no treatment', "Leave `anchor` out.")
    if spec.anchor is None and len(shared) > 1 and spec.reference in shared:
        return spec.reference
    return _the_one("anchor", spec.anchor, shared, "treatment that both studies share") if shared else None


def _left_out(study: str, treatments: Iterable[str], used: Iterable[str | None]) -> Iterator[Note]:
    if names := [name for name in treatments if name not in {*used}]:
        yield Note("arms_unused", f'The results of {quoted(names)} in "{study}" were not used.', [study], names)


def choose_pair(studies: Studies, spec: AdjustSpec) -> Pair:
    if not studies.published or spec.target in studies.populations.keys() - {arm.study for arm in studies.published}:
        raise refusal(
            f"{quoted([spec.target]) if spec.target else 'the table of summaries'} has no results to compare with",
            'Give each published arm its results. For effects in some other population, use the `method` "ml-nmr".',
        )
    study = _the_one(
        "index_study", spec.index_study, (arm.study for arm in studies.with_patients), "study with patients"
    )
    target = _the_one("target", spec.target, (arm.study for arm in studies.published), "published study")
    own = {arm.treatment: arm for arm in studies.with_patients if arm.study == study}
    published = {arm.treatment: arm for arm in studies.published if arm.study == target}
    shared = [name for name in own if name in published]
    if len(shared) == len(own):
        raise refusal(
            f'every treatment of "{study}" is in "{target}" too, so there is none to bring into its population',
            "Check the treatments' names. `nma` pools trials of the same treatments.",
        )
    index = _the_one(
        "index_treatment", spec.index_treatment, (name for name in own if name not in shared), "treatment of yours"
    )
    anchor = _anchor(spec, shared)
    usual = [name for name in published if name not in shared] or ([anchor] if anchor else shared)
    offered = usual if spec.reference is None else [*usual, *([anchor] if anchor else shared)]
    comparator = _the_one("reference", spec.reference, offered, "published treatment to compare with")

    notes = [*_left_out(study, own, [index, anchor]), *_left_out(target, published, [comparator, anchor])]
    if others := sorted(
        {arm.study for arm in studies.with_patients} - {study} | studies.populations.keys() - {target, study}
    ):
        notes.append(Note("studies_unused", f"{quoted(others, most=12)} played no part.", others))
    if shared and anchor is None:
        text = f"Both studies have {quoted(shared)}, and an anchored comparison would assume much less than this one."
        notes.append(Caution("anchor_unused", text))
    pair = Pair(
        studies=studies,
        own=tuple(own[name] for name in (index, anchor) if name),
        published=tuple(published[name] for name in (comparator, anchor) if name),
        notes=tuple(notes),
    )
    refuse_any(
        Problem(
            f'"{arm.treatment}" has {counted(len(arm), "patient")}', f"An arm needs {FEWEST_PATIENTS} or more.", study
        )
        for arm in pair.own
        if len(arm) < FEWEST_PATIENTS
    )
    return pair
