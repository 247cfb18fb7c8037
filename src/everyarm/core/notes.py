"""Notes: sentences for the reader, each with a code and a severity for programs."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Literal, Self

from everyarm.core.words import in_words

Severity = Literal["info", "warning", "error"]


class Note(str):
    """A sentence. Its wording may change between releases, so programs go by its `code`, which does not."""

    severity: ClassVar[Severity] = "info"
    code: str
    studies: tuple[str, ...]  # those that it concerns
    treatments: tuple[str, ...]  # likewise, for a note on how the data were read
    advice: str = ""  # its last sentences, if they are for whoever runs the analysis and not for a report's reader

    def __new__(cls, code: str, text: str, studies: Iterable[str] = (), treatments: Iterable[str] = ()) -> Self:
        note = super().__new__(cls, text)
        note.code = code
        note.studies = tuple(map(str, studies))
        note.treatments = tuple(map(str, treatments))
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, str(self), self.studies, self.treatments), vars(self)

    def advising(self, advice: str) -> Self:
        note = type(self)(self.code, f"{self} {advice}".strip(), self.studies, self.treatments)
        note.advice = advice
        return note

    @property
    def statement(self) -> str:
        """All but its advice."""
        return self.removesuffix(self.advice).rstrip()


class Caution(Note):
    """A note that may change how far a result can be trusted. Reports put these first."""

    severity: ClassVar[Severity] = "warning"


class Failure(Caution):
    """A note that the numbers must not be used, because their computation did not converge."""

    severity: ClassVar[Severity] = "error"


Notes = tuple[Note, ...]
BY_SEVERITY = {kind.severity: kind for kind in (Note, Caution, Failure)}


def reworded(note: Note, text: str) -> Note:
    return _with_advice(type(note)(note.code, text, note.studies, note.treatments), note.advice)


def _with_advice(note: Note, advice: str) -> Note:
    note.advice = advice if note.endswith(advice) else ""
    return note


def once_each(by_label: Mapping[str, Iterable[Note]]) -> dict[Note, Note]:
    """Each note of several fits, as it is shown: after the labels of those that have it, unless they all do."""
    holders: dict[Note, list[str]] = {}
    for label, notes in by_label.items():
        for note in dict.fromkeys(notes):
            holders.setdefault(note, []).append(label)
    shown = {}
    for note, labels in holders.items():
        lead = in_words(labels)
        shown[note] = note if len(labels) == len(by_label) else reworded(note, f"{lead[0].upper()}{lead[1:]}: {note}")
    return shown


def failures(notes: Iterable[Note]) -> Notes:
    return tuple(note for note in notes if isinstance(note, Failure))


def without_failures(notes: Iterable[Note]) -> Notes:
    return tuple(note for note in notes if not isinstance(note, Failure))


def has_note(notes: Iterable[Note], code: str) -> bool:
    return any(note.code == code for note in notes)


def studies_noted(notes: Iterable[Note], code: str) -> set[str]:
    return {study for note in notes if note.code == code for study in note.studies}


def note_details(notes: Iterable[Note]) -> list[dict[str, Any]]:
    """As JSON holds them."""
    return [
        {
            "code": note.code,
            "severity": note.severity,
            "studies": list(note.studies),
            "treatments": list(note.treatments),
            "text": str(note),
            "advice": note.advice,
        }
        for note in notes
    ]


def note_from(details: Mapping[str, Any]) -> Note:
    note = BY_SEVERITY[details["severity"]](details["code"], details["text"], details["studies"], details["treatments"])
    return _with_advice(note, details.get("advice", ""))
