"""Which treatments share their interactions with the modifiers, and what each one's rest on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from everyarm.analyses.adjust.network.evidence import Evidence
from everyarm.analyses.adjust.network.information import uninformed
from everyarm.analyses.adjust.network.populations import Populations
from everyarm.core.errors import InputError, Problem, each_of, refusal, refuse_any, unknown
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


def _comparator(evidence: Evidence) -> str | None:
    """The control, or else the one treatment that every study has. The choice of a reference must not decide it."""
    data, names = evidence.totals, _with_patients(evidence)
    in_all = [name for name, trials in zip(data.treatments, data.trials) if trials == len(data.studies)]
    found = list(filter(is_control, data.treatments)) or in_all
    return found[0] if len(found) == 1 and found[0] in names else None


def _class_problems(evidence: Evidence, given: Mapping[str, str]) -> Iterator[Problem]:
    """No modifier changes an effect within a class, so these would undo the adjustment."""
    members: dict[str, list[str]] = {}
    for name in evidence.treatments:
        members.setdefault(given.get(name, name), []).append(name)
    for names in members.values():
        controls = list(filter(is_control, names))
        if controls and (others := [name for name in names if name not in controls]):
            yield Problem(
                f"{quoted(controls)} cannot share a class with {quoted(others, most=12)}, since no modifier could then "
                "change an effect against the control",
                'Take the control out of that class. Only controls, with names such as "Sham" or "Usual care", can '
                "share one with it.",
            )
        elif len(members) == 1:
            yield Problem(
                "every treatment is in one class, so no modifier could change any effect",
                "Leave the comparator out of `classes`. If the modifiers do act alike under all, use `nma`.",
            )


def _joined(given: Mapping[str, str], donor: str, names: list[str]) -> dict[str, str]:
    return {**given, **dict.fromkeys((donor, *names), given.get(donor, f"like {donor}"))}


def _control_lacks_patients(evidence: Evidence, names: list[str], given: Mapping[str, str]) -> InputError:
    """A drug's patients show how the outcome varies under it, but not how much of that is the drug's doing."""
    found = (
        f"no patients had {quoted(names, 'or')}, and the published studies' means differ too little to show how the "
        "modifiers change the effects against it"
    )
    if controls := list(filter(is_control, _with_patients(evidence))):
        remedy = (
            f"If it is {quoted(controls, 'or')}, give them one name. If it is only alike, join them with `classes`."
        )
        return refusal(found, remedy, each_of("classes", (_joined(given, one, names) for one in controls)))
    studies = dict.fromkeys(arm.study for arm in evidence.published if arm.treatment in names)
    return refusal(
        f"{found}. Your patients show only how they change the effects between {quoted(_with_patients(evidence))}",
        f"Add the patients of a trial with that control, or `exclude` {quoted(studies, most=12)} to compare the other "
        "treatments. No class can stand in for a control.",
    )


def _cannot_have_their_own(evidence: Evidence, names: list[str], given: Mapping[str, str]) -> InputError:
    if controls := list(filter(is_control, names)):
        return _control_lacks_patients(evidence, controls, given)
    offers = [_joined(given, donor, names) for donor in _with_patients(evidence)]
    usable = [
        one for at, one in enumerate(offers) if one not in offers[:at] and not any(_class_problems(evidence, one))
    ]
    return refusal(
        f"no patients had {quoted(names, 'or')}, and the published studies are too few, or their means too alike, to "
        "show how the modifiers change its effect",
        "With `classes`, put each in one class with a treatment that has patients and works in the same way. If there "
        "is none, `exclude` its studies.",
        each_of("classes", usable),
    )


def interactions_of(populations: Populations, given: Mapping[str, str], large_effect: float) -> Interactions:
    evidence, studies = populations.evidence, populations.evidence.studies
    known = sorted({arm.treatment for arms in (studies.with_patients, studies.published) for arm in arms})
    refuse_any(unknown("treatment for `classes` called", name, known) for name in given if name not in known)
    refuse_any(_class_problems(evidence, given))
    classes, own = {name: given.get(name, name) for name in evidence.treatments}, _with_patients(evidence)
    assumed: Notes = ()
    if lacking := uninformed(populations, classes, large_effect):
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
