"""Which treatments share their interactions with the modifiers, and what each one's rest on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from everyarm.analyses.adjust.network.evidence import Evidence
from everyarm.analyses.adjust.network.populations import Populations
from everyarm.core.errors import InputError, refusal, refuse_any, unknown
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.tables import Table, Types
from everyarm.core.words import quoted
from everyarm.data.reference import is_control

OWN, CLASS, SUMMARIES, NO_MODIFIERS = "own patients", "its class", "published summaries", "no modifiers"
TYPES: Types = dict.fromkeys(("treatment", "class", "rests_on"), "label")


@dataclass(frozen=True, eq=False)
class Interactions:
    classes: Mapping[str, str]  # of every treatment. One that has none is its own
    rests_on: Mapping[str, str]
    assumed: Notes  # if the classes were not given

    def resting_on(self, source: str) -> list[str]:
        return [name for name, own in self.rests_on.items() if own == source]

    @property
    def notes(self) -> Iterator[Note]:
        yield from self.assumed
        if names := self.resting_on(CLASS):
            text = (
                f"The interactions of {quoted(names, most=12)} rest on a class. With no patients of their own, their "
                "effects are assumed to change with the modifiers as those of the others in their class do."
            )
            yield Note("interactions_from_class", text, treatments=names)
        if names := self.resting_on(SUMMARIES):
            text = (
                f"The interactions of {quoted(names, most=12)} rest on differences between published studies, which "
                "anything else that differs between those studies can confound."
            )
            yield Caution("interactions_from_summaries", text, treatments=names)

    @property
    def table(self) -> Table:
        columns = dict(zip(TYPES, (list(self.classes), list(self.classes.values()), list(self.rests_on.values()))))
        return Table("What each treatment's interactions rest on", columns, TYPES, tuple(self.notes))


def _with_patients(evidence: Evidence) -> list[str]:
    return [name for name in evidence.treatments if any(arm.treatment == name for arm in evidence.with_patients)]


def _uninformed(populations: Populations, classes: Mapping[str, str]) -> list[str]:
    """The treatments of those classes that have no patients, and whose slopes the studies' means do not determine.

    Arms of one study differ only by chance, which is no information, so each takes its study's means.
    """
    evidence, data = populations.evidence, populations.evidence.totals
    means = populations.standardised(np.array([populations.moments(study)[0] for study in data.studies]))
    modifiers, of_arm = (
        means[data.study][:, evidence.studies.is_modifier],
        np.array(list(classes.values()))[data.treatment],
    )
    lacking = set(classes.values()) - {classes[name] for name in _with_patients(evidence)}
    slopes = {one: modifiers * (of_arm == one)[:, None] for one in sorted(lacking)}
    levels = [np.eye(len(data.studies))[data.study], np.eye(len(data.treatments))[data.treatment]]

    def rank(without: str | None = None) -> int:
        design = np.hstack([*levels, *(columns for one, columns in slopes.items() if one != without)])
        return int(np.linalg.matrix_rank(design, tol=1e-6))

    undetermined = {one for one in lacking if rank() - rank(without=one) < modifiers.shape[1]}
    return [name for name, own in classes.items() if own in undetermined]


def _comparator(evidence: Evidence) -> str | None:
    """The control, or else the one treatment that every study has. The choice of a reference must not decide it."""
    data, names = evidence.totals, _with_patients(evidence)
    in_all = [name for name, trials in zip(data.treatments, data.trials) if trials == len(data.studies)]
    found = list(filter(is_control, data.treatments)) or in_all
    return found[0] if len(found) == 1 and found[0] in names else None


def _cannot_have_their_own(evidence: Evidence, names: list[str], given: Mapping[str, str]) -> InputError:
    donors = [name for name in _with_patients(evidence) if not is_control(name)]
    choices = (
        {"classes": {**given, **dict.fromkeys((donor, *names), given.get(donor, f"like {donor}"))}} for donor in donors
    )
    return refusal(
        f"neither patients nor enough published studies show how the modifiers change the effect of {quoted(names)}",
        "With `classes`, put each in one class with a treatment that has patients and works in the same way.",
        choices,
    )


def interactions_of(populations: Populations, given: Mapping[str, str]) -> Interactions:
    evidence, studies = populations.evidence, populations.evidence.studies
    known = sorted({arm.treatment for arms in (studies.with_patients, studies.published) for arm in arms})
    refuse_any(unknown("treatment for `classes` called", name, known) for name in given if name not in known)
    classes, own = {name: given.get(name, name) for name in evidence.treatments}, _with_patients(evidence)
    assumed: Notes = ()
    if lacking := _uninformed(populations, classes):
        # Only where the patients show one treatment's interactions is there no choice of whose to take.
        if given or len(own) > 2 or (comparator := _comparator(evidence)) is None:
            raise _cannot_have_their_own(evidence, lacking, given)
        donor = next(name for name in own if name != comparator)
        classes |= dict.fromkeys((donor, *lacking), f"like {donor}")
        text = (
            f"No classes were given, so the modifiers are assumed to change the effect of {quoted(lacking, most=12)} "
            f'against "{comparator}" just as they change that of "{donor}". These data cannot show whether they do.'
        )
        assumed = (Caution("classes_assumed", text, treatments=lacking).advising("State them with `classes`."),)

    def source(name: str) -> str:
        if not studies.is_modifier.any():
            return NO_MODIFIERS
        if name in own:
            return OWN
        return CLASS if classes[name] in map(classes.get, own) else SUMMARIES

    return Interactions(classes, {name: source(name) for name in classes}, assumed)
