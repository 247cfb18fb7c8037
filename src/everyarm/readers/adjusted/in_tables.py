"""Provenance in a table's cell, so that an adjusted study that is written out is still one when it is read back."""

import json
from dataclasses import replace

from everyarm.core.errors import InputError, Problem
from everyarm.core.notes import note_details, note_from
from everyarm.data.provenance import Provenance
from everyarm.readers.one_file import File
from everyarm.readers.vocabulary import PROVENANCE


def as_cell(one: Provenance) -> str:
    return json.dumps(vars(one) | {"notes": note_details(one.notes)}, ensure_ascii=False)


def _from_cell(text: str, study: str) -> Provenance:
    try:
        held = json.loads(text)
        totals = {
            part: {name: {role: float(value) for role, value in arm.items()} for name, arm in held[part].items()}
            for part in ("unadjusted", "published")
        }
        notes = tuple(map(note_from, held["notes"]))
        one = Provenance(**held | totals | {"covariates": tuple(held["covariates"]), "notes": notes})
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        found = "its record of a population adjustment is damaged"
        raise InputError(Problem(found, "Join the result of `adjust` again.", study, PROVENANCE)) from error
    if one.study != study:
        found = f'it has the record of the adjustment of "{one.study}"'
        raise InputError(Problem(found, "Give it that name again, or adjust it under the new one.", study, PROVENANCE))
    return one


def with_recorded_provenance(file: File) -> File:
    cells = {
        study: text
        for part in file.parts
        for study, text in zip(part.text("study"), part.covariates.get(PROVENANCE, ()))
        if text
    }
    parts = [
        replace(part, covariates={name: column for name, column in part.covariates.items() if name != PROVENANCE})
        for part in file.parts
    ]
    return file._replace(parts=parts, adjusted=tuple(_from_cell(text, study) for study, text in cells.items()))
