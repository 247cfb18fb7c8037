"""What a scenario takes from its base case, and which of its models speaks for it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from everyarm.analyses.borrow.bias import with_single_arms
from everyarm.core.notes import Caution, Note
from everyarm.core.spec import Options
from everyarm.data.dataset import Data
from everyarm.data.rating_names import HIGH
from everyarm.data.ratings import studies_at
from everyarm.families.measures import RMST
from everyarm.readers.rows import arms_of
from everyarm.reports.differing import is_same_model
from everyarm.reports.outcome import Outcome
from everyarm.reports.primary import Chosen, named_analysis, named_effects
from everyarm.reports.settings import after_merging

WITHOUT_HIGH_RISK = "Without high risk of bias"


def is_of_restricted_means(data: Data, options: Options) -> bool:
    return str(options.get("measure") or data.measure).upper() == RMST.name


def turned_round(options: Options) -> dict[str, Any]:
    """Between hazard ratios and restricted means, since a lower hazard is a longer time."""
    opposite = {"higher": "lower", "lower": "higher"}
    return {name: opposite[value] if name == "better" else value for name, value in options.items()}


def bare_case(base: Outcome, title: str, scenario: Options, options: Options, data: Data) -> Outcome:
    """Unless it says otherwise, it has the base case's reference, focus and kind of primary model."""
    assert base.primary is not None
    own, notes, reference = dict(options), list[Note](), after_merging(base.primary.reference, scenario)
    for name in {"combinations", "doses"} - scenario.keys():  # it has no table of them, and may lack what they name
        own.pop(name, None)
    if "focus" in own:
        own["focus"] = after_merging(own["focus"], scenario)
    if "reference" not in scenario and (reference in data.treatments or "reference" in own):
        own["reference"] = reference
    if base.primary.analysis == "bayes" and not named_analysis(options):
        own["primary"] = "-".join(filter(None, ["bayesian", named_effects(options)]))
    if own.get("reference") != reference and "baseline_risk" in own and "baseline_risk" not in scenario:
        del own["baseline_risk"]
        text = f'The given baseline is that of "{reference}", so that of its own reference was pooled from the trials.'
        notes.append(Caution("option_unused", text).advising("Give the scenario its own `baseline_risk`."))
    if isinstance(own.get("bias"), Mapping) and "bias" not in scenario:  # it may leave out a treatment's last studies
        kept = with_single_arms(data)
        lost = [name for name in with_single_arms(base.data) if after_merging(name, scenario) not in kept]
        own["bias"] = {name: size for name, size in own["bias"].items() if name not in lost}
    if "better" not in scenario and is_of_restricted_means(data, own) != is_of_restricted_means(
        base.data, base.options
    ):
        own = turned_round(own)
    return Outcome(name=title, options=own, data=data, fits={}, notes=tuple(notes))


def led_by_what_it_changes(base: Outcome, case: Outcome) -> Outcome:
    """A scenario of priors, say, would only repeat a frequentist primary model."""
    shared = [name for name in case.fits if name in base.fits]
    changed = [name for name in shared if not is_same_model(base.fits[name], case.fits[name])]
    leading = [fit.analysis for fit in (case.appraising, case.primary) if fit]
    if changed and leading and leading[0] in shared and leading[0] not in changed:
        return replace(case, chosen=Chosen(changed[0], "reached"))
    return case


def without_high_risk(base: Outcome) -> dict[str, Options]:
    """The ready-made scenario, where it leaves some trial. If it splits the network, it keeps the reference's part."""
    data, high = base.data, studies_at(base.data, HIGH)
    kept = data.randomised & ~arms_of(data, high)
    if not high or not kept.any() or base.primary is None:
        return {}
    trials, reference = data.keep(kept), base.primary.reference
    group = {"group": reference} if trials.group.any() and reference in trials.treatments else {}
    return {WITHOUT_HIGH_RISK: {"exclude": tuple(high), **group}}
