"""Sizes past which input is refused, all well above real use."""

from everyarm.core.errors import refusal

LIMITS = {
    "bytes in a file": 50_000_000,
    "bytes in an unpacked workbook": 300_000_000,
    "bytes in a saved result": 4_000_000_000,
    "cells in a sheet": 10_000_000,
    "rows": 500_000,
    "columns": 2_000,
    "treatments": 1_000,
    "arms in a study": 50,
    "patients in a curve": 500_000,
    "pairs of arms": 3_000_000,
    "coefficients in a model": 2_000,
    "treatments with unstructured heterogeneity": 40,
    "treatments with smooth hazard ratios": 60,
    "shared coefficients in ml-nmr": 300,
    "hyperparameters in a model": 200,
    "cells in a table": 20_000_000,
}


def require_within(what: str, size: int, remedy: str) -> None:
    if size > LIMITS[what]:
        raise refusal(f"the limit is {LIMITS[what]:,} {what}, and this has {size:,} or more", remedy)
