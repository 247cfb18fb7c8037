"""What a file that is brought for population adjustment seems to hold."""

from contextlib import suppress

from everyarm.app.bringing import Incoming
from everyarm.core.errors import InputError
from everyarm.readers.locating import Start, Top
from everyarm.readers.patients.columns import has_patients
from everyarm.readers.populations.recognising import has_patients_with_covariates
from everyarm.readers.sources import open_content
from everyarm.readers.spec import ReadSpec


def _possible_headers(incoming: Incoming) -> list[Start]:
    """None for a workbook of several sheets, which may hold anything."""
    with suppress(InputError):
        sheets = open_content(incoming.content, incoming.name)[0].sheets
        if sum(sheet.name is not None for sheet in sheets) < 2:
            return [start for sheet in sheets for start in Top(sheet, ReadSpec(), {}).starts()]
    return []


def is_only_for_adjusting(incoming: Incoming) -> bool:
    """Patients with covariates and no times, which no network could take."""
    return any(
        has_patients_with_covariates(one.header, one.rows) and not has_patients(one.header, one.rows)
        for one in _possible_headers(incoming)
    )
