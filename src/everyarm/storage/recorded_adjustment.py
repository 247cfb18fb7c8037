"""The result of `adjust` from its JSON, which holds all its tables."""

from collections.abc import Mapping
from typing import Any

from everyarm.analyses.adjust.result import Adjustment
from everyarm.data.dataset import Origin
from everyarm.results.estimand import Estimand
from everyarm.storage.recorded_fit import STORED_MEASURES
from everyarm.storage.recorded_tables import described_table, notes_from
from everyarm.terms.baseline_arms import Scope


def adjustment_from(document: Mapping[str, Any]) -> Adjustment:
    about = document["estimand_details"]
    scope = Scope(about["population"], about["period"], about["follow_up"])
    return Adjustment(
        estimand=Estimand(STORED_MEASURES[about["measure"]].up_to(about.get("horizon")), about["kind"], scope=scope),
        model=document["model"],
        tables={
            name: described_table(rows, document["table_details"][name]) for name, rows in document["tables"].items()
        },
        findings=tuple(document["conclusions"]),
        diagnostics=document["diagnostics"],
        notes=notes_from(document),
        origins=tuple(Origin(**origin) for origin in document["origins"]),
    )
