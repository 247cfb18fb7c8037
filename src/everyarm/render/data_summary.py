"""What `everyarm check` shows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from everyarm.core.notes import Caution
from everyarm.core.tables import Table
from everyarm.core.words import counted, in_words, quoted
from everyarm.data.dataset import Data
from everyarm.families.survival.describing import tables_of_times
from everyarm.families.survival.family import has_rows
from everyarm.render.blocks import Block, Bullets, Grid, Heading, Paragraph
from everyarm.render.grids import grid

MOST_LISTED = 30


@dataclass(frozen=True)
class Size:
    studies: int
    arms: int
    patients: int | None  # if every arm gives its number
    treatments: int

    @classmethod
    def of(cls, data: Data) -> Self:
        patients = None if np.isnan(data["n"]).any() else int(data["n"].sum())
        return cls(len(data.studies), len(data.study), patients, len(data.treatments))

    def __str__(self) -> str:
        patients = [counted(self.patients, "patient")] if self.patients else []
        studies = counted(self.studies, "study", "studies")
        return in_words([studies, counted(self.arms, "arm"), *patients, counted(self.treatments, "treatment")])


def _curves_in_a_line(curves: Table) -> Grid:
    cells: dict[tuple[str, str], list[str]] = {}
    for row in curves.rows():
        cell = f"{row['time']:g}: {row['survival']:.0%} ({row['at_risk']})"
        cells.setdefault((row["study"], row["treatment"]), []).append(cell)
    rows = tuple((*arm, ", ".join(own)) for arm, own in cells.items())
    return Grid(curves.title, ("Study", "Treatment", "Time: survival (at risk)"), rows, (False, False, False))


def describe_times(tables: Mapping[str, Table]) -> Iterator[Grid]:
    return (_curves_in_a_line(table) if name == "kaplan_meier" else grid(table) for name, table in tables.items())


def describe_data(data: Data) -> Iterator[Block]:
    held = data.to_dict()
    for origin in data.origins:
        details = [f"{origin.layout} layout"]
        if origin.sheet:
            details.append(f'sheet "{origin.sheet}"')
        if origin.encoding not in (None, "utf_8"):
            details.append(f"encoded as {origin.encoding}")
        yield Heading(f"{origin.name}: {', '.join(details)}")
        yield Grid("Columns", ("Header", "Role"), tuple(origin.roles.items()), (False, False))
    measure = f" The measure is {data.measure}." if data.measure else ""
    yield Paragraph(f"{in_words(held['kinds']).capitalize()} data: {Size.of(data)}.{measure}")
    if reporting := tuple((one["threshold"], str(one["studies"])) for one in held.get("thresholds", ())):
        yield Grid("Thresholds, from the easiest", ("Threshold", "Studies"), reporting, (False, True))
    if has_rows(data):
        yield from describe_times(tables_of_times(data))
    designs = tuple((", ".join(design["treatments"]), str(design["studies"])) for design in held["designs"])
    rest = (f"... and {len(designs) - MOST_LISTED:,} more.",) if len(designs) > MOST_LISTED else ()
    yield Grid("Designs of the trials", ("Treatments", "Trials"), designs[:MOST_LISTED], (False, True), rest)
    yield Bullets("Connected groups", tuple(quoted(group, most=MOST_LISTED) for group in held["groups"]))
    lists = {
        "single_arm_studies": "Single-arm studies",
        "not_randomised": "Not randomised",
        "zero_cells": "Studies with a zero cell",
        "covariates": "Covariates",
    }
    yield Bullets(
        "Contents", tuple(f"{title}: {quoted(held[key], most=MOST_LISTED) or 'none'}" for key, title in lists.items())
    )
    yield Bullets("Analyses that apply", tuple(f"{name}: {answer}" for name, answer in held["analyses"].items()))
    for title, wanted in ("Warnings", True), ("Notes", False):
        if notes := tuple(note for note in data.notes if isinstance(note, Caution) == wanted):
            yield Bullets(title, notes)
