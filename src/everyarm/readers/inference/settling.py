"""Taking the one reading that a table leaves, or refusing with the options that would choose each of several."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from everyarm.core.errors import InputError, Settling, each_of, refusal, unknown
from everyarm.core.notes import Note
from everyarm.core.words import in_words, quoted
from everyarm.families.catalogue import ARM_FORMS
from everyarm.families.measures import HR
from everyarm.readers import vocabulary as words
from everyarm.readers.headers import Header
from everyarm.readers.inference import rules
from everyarm.readers.inference.readings import Reading, readings_of
from everyarm.readers.layouts import Layout, recognise
from everyarm.readers.sheets import Row
from everyarm.readers.spec import ReadSpec
from everyarm.readers.vocabulary import key_of

MOST_ROWS = 1000  # that are looked at. The rest are checked like any others
MOST_READINGS = 30


class Settled(NamedTuple):
    header: Header
    layout: Layout
    notes: tuple[Note, ...] = ()
    measure: str | None = None
    is_inferred: bool = False


def _assignments(header: Header, reading: Reading) -> dict[str, str]:
    """For `column`: the roles that the headers do not give by themselves, and the results that would get in the way."""
    given, uses = {}, Counter(header.keys)
    for role, at in reading.places.items():
        stem = role.rstrip("0123456789")
        names = [name + role.removeprefix(stem) for name in words.ROLES[stem]]
        is_plain = header.keys[at] in names and (stem in words.LABELS or sum(uses[name] for name in names) == 1)
        is_in_doubt = stem == "treatment" and not reading.are_labels_sure
        if (is_in_doubt or not is_plain) and at not in header.chosen:
            given[reading.measure or role if role == "ratio" else role] = header.cells[at]
    harmless = {key for keys in (words.OF_STUDY | words.OF_TESTS).values() for key in keys}
    harmless |= set(filter(words.SIZE_OF_GROUP.fullmatch, header.keys if reading.is_of_comparisons else ()))
    aside = [
        cell
        for at, (cell, key) in enumerate(zip(header.cells, header.keys))
        if words.names_a_value(key) and key not in harmless and at not in (*reading.places.values(), *header.chosen)
    ]
    aside = [cell for cell in aside if key_of(cell) not in {header.keys[at] for at in reading.places.values()}]
    return given | ({"covariate": ",".join(aside)} if aside else {})


def _applied(header: Header, body: list[Row], reading: Reading) -> Settled | None:
    """None if the layouts would not read it as it is meant."""
    given = _assignments(header, reading)
    aside = ",".join(filter(None, (header.mapping.get("covariate"), given.get("covariate"))))
    header = Header(header.cells, {**header.mapping, **given, **({"covariate": aside} if aside else {})})
    layout = recognise(header, body, has_one_treatment=len(reading.treatments) == 1)
    places = reading.result.column.places
    if (
        layout is None
        or not set(places) <= layout.value_columns
        or (len(places) > 1 and len(layout.arms) != len(places))
    ):
        return None
    return Settled(
        header, replace(layout, named_by_header=reading.treatments), measure=reading.measure, is_inferred=True
    )


def _choice(header: Header, reading: Reading, spec: ReadSpec) -> Settling:
    given = _assignments(header, reading)
    names = {"treatments": list(reading.treatments)} if reading.treatments and spec.treatments is None else {}
    return ({"column": given} if given else {}) | names


def _gives(reading: Reading, measure: str) -> bool:
    if reading.is_of_comparisons:
        return reading.measure in (None, measure)
    roles = words.with_stand_ins(reading.result.slots)
    return any(family.gives(measure) and (form <= roles or "mean" in form & roles) for family, form in ARM_FORMS)


def _wanted(header: Header, readings: list[Reading], spec: ReadSpec, outcome: str | None) -> list[Reading]:
    if outcome is not None:
        named = [
            one
            for one in readings
            if key_of(outcome) in (key_of(one.name), key_of(header.cells[one.result.column.places[0]]))
        ]
        if not named:
            names = list(dict.fromkeys(one.name for one in readings))
            raise InputError(replace(unknown("outcome", outcome, names), choices=each_of("outcome", names)))
        readings = named
    if spec.measure:
        readings = [one for one in readings if _gives(one, spec.measure)] or readings
    if spec.measure != HR.name and any(one.is_sure and not one.is_of_comparisons for one in readings):
        # An effect that names no outcome of its own was worked out from the arms.
        readings = [one for one in readings if not one.is_of_comparisons or one.result.column.outcome]
    return readings


def _plausible(readings: list[Reading]) -> list[Reading]:
    """Beside a reading whose headers speak for it, a guess counts only if it could be another outcome of that kind."""
    headed = [one for one in readings if one.result.is_headed]
    if any(one.result.is_named for one in headed):  # an effect with no spread of its own was worked out from them
        headed = [one for one in headed if one.result.is_named or not one.is_of_comparisons]
    kinds = {one.result.role for one in headed if one.result.column.outcome}
    used = {column.places for one in headed for column in one.result.slots.values()}
    guesses = [one for one in readings if not one.result.is_headed and one.result.column.places not in used]
    return (
        headed + [one for one in guesses if one.result.casts_doubt and one.result.role in kinds] if headed else readings
    )


def _open_roles(header: Header, readings: list[Reading]) -> list[str]:
    """In words, what could be under each header that does not say, or whose role differs between the readings."""
    roles: dict[str, dict[str, None]] = {}
    for reading in readings:
        for role, at in reading.places.items():
            stem, is_everywhere = role.rstrip("0123456789"), all(one.places.get(role, at) == at for one in readings)
            slot = reading.result.slots.get(stem)
            is_plain = header.keys[at].rstrip("0123456789") in words.ROLES[stem]
            is_said = (
                slot.role == stem and not rules.LOOSE_LIMITS.issuperset(slot.named_by)
                if slot
                else is_plain or reading.are_labels_sure
            )
            if not (is_everywhere and is_said):
                roles.setdefault(header.cells[at], {})[stem] = None
    alike: dict[str, list[str]] = {}
    for name, own in roles.items():
        alike.setdefault(in_words(own, "or"), []).append(name)
    return [f"{quoted(names, most=12)} could be {own}" for own, names in alike.items()]


def _ambiguity(header: Header, readings: list[Reading], spec: ReadSpec, *, can_name: bool) -> InputError:
    uses = Counter(one.name for one in readings)
    by_name = [can_name and len(uses) > 1 and one.can_be_named and uses[one.name] == 1 for one in readings]
    choices = [
        {"outcome": one.name} if is_by_name else _choice(header, one, spec)
        for one, is_by_name in zip(readings, by_name)
    ]
    if all(by_name):
        verb = "holds" if all(one.is_sure for one in readings) else "could hold"
        verb += " at least" if len(readings) == MOST_READINGS else ""
        return refusal(
            f"the file {verb} {len(uses)} outcomes: {quoted(uses, most=20)}", "Pick one with `outcome`.", choices
        )
    causes, remedies = [], []
    is_unnamed = all(one.treatments for one in readings) and not any(one.are_labels_sure for one in readings)
    if (possible := _open_roles(header, readings)) or not is_unnamed:
        detail = f" ({'; '.join(possible[:8])})" if possible else ""
        causes.append(f"the headers leave it open what some columns hold{detail}")
        remedies.append("Give each its role with `column`.")
    if is_unnamed:
        causes.append("no column is headed as the treatment")
        remedies.append("If every row has the same treatments, name them in order with `treatments`.")
    return refusal(", and ".join(causes), " ".join(remedies), filter(None, choices))


def _notes(header: Header, reading: Reading, others: list[Reading], *, is_asked_for: bool) -> tuple[Note, ...]:
    roles: dict[str, list[str]] = {}
    for role, name in _assignments(header, reading).items():
        roles.setdefault(role.rstrip("0123456789"), []).append(name)
    taken = [f"{quoted(names)} as {role}" for role, names in roles.items() if role != "covariate"]
    text = f"Headers and values together gave these roles: {in_words(taken)}."
    notes = [Note("roles_inferred", text).advising("`column` can give others.")] if taken else []
    if reading.is_of_comparisons and (pair := header.paired_treatments()):
        first, second = (header.cells[at] for at in pair.values())
        if not words.FIRST_COMPARED.search(header.cells[reading.result.column.places[0]]):
            notes.append(Note("effects_direction", f'Each effect was taken as that of "{first}" against "{second}".'))
    if any((is_asked_for or one.is_sure) and one.name != reading.name for one in others):
        notes.append(Note("outcome_chosen", f'Only the outcome "{reading.name}" was read.'))
    return tuple(notes)


def has_reading(header: Header, body: list[Row]) -> bool:
    return bool(readings_of(header, body[:MOST_ROWS]))


def settle(header: Header, body: list[Row], spec: ReadSpec) -> Settled | None:
    """None if the table has no plausible reading."""
    sample = body[:MOST_ROWS]
    ranked = sorted(readings_of(header, sample), key=lambda one: (not one.is_sure, not one.result.is_named))

    def possible(readings: list[Reading]) -> Iterator[Reading]:
        return (one for one in readings[:MOST_READINGS] if _applied(header, sample, one))

    if not any(possible(ranked)):
        return None
    has_column = header.find(words.OF_STUDY["outcome"]) is not None
    readings = _plausible(list(possible(_wanted(header, ranked, spec, None if has_column else spec.outcome))))
    if not readings:
        return None
    is_asked_for = not has_column and spec.outcome is not None
    if len(readings) > 1 or not (readings[0].is_sure or (is_asked_for and readings[0].can_be_named)):
        raise _ambiguity(header, readings, spec, can_name=not has_column and spec.outcome is None)
    settled = _applied(header, body, readings[0])
    return settled and settled._replace(notes=_notes(header, readings[0], ranked, is_asked_for=is_asked_for))
