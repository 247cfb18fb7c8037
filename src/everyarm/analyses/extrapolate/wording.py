"""What was assumed, what could not be fitted, and how far the families' tails differ."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from everyarm.analyses.extrapolate.arms import FittedArm
from everyarm.analyses.extrapolate.model import Model
from everyarm.core.formats import number, percent
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.words import in_words

SIMILAR_AIC = 5
MANY_ALIVE = 0.05
NOTABLE_SHIFT = 0.02  # in survival, that the floor makes within the data
MANY_REDRAWN = 0.01
MOST_NAMED = 6
ABOUT_AIC = "AIC and BIC measure the fit within follow-up, and say nothing of which tail is right."


def time_in_words(model: Model, time: float) -> str:
    return f"{time:g} {model.spec.time_unit}" if model.spec.time_unit else f"time {time:g}"


def _about(kind: type[Note], code: str, text: str, arms: Collection[FittedArm]) -> Iterator[Note]:
    """If there are any such arms. Their names take the place of {}."""
    if arms:
        names = in_words((arm.name for arm in arms), most=MOST_NAMED)
        yield kind(code, text.replace("{}", names), dict.fromkeys(arm.study for arm in arms))


def _effect(model: Model) -> Note:
    spec = model.spec
    if spec.treatment_effect == "fitted":
        return Note("effect_fitted", "Beyond the data each arm follows its own curve, whatever effect that implies.")
    text = "After an arm's follow-up, its hazard ratio against its study's reference "
    if spec.waning is None:
        return Note("effect_lasts", text + "stays as it was then.")
    start, end = (time_in_words(model, time) for time in spec.waning)
    change = f"becomes 1 at {end}" if start == end else f"wanes to 1 between {start} and {end}"
    return Note("effect_wanes", f"{text}is kept, and {change}.")


def _floor(model: Model) -> Note:
    if model.life_table is None:
        return Note("no_life_table", "No life table is a floor on the hazard.")
    women = "" if model.spec.women is None else f", {100 * model.spec.women:g}% of them women"
    text = f"No hazard falls below that of people aged {model.spec.age:g} at the start{women}"
    return Note("life_table", f'{text}, by {model.life_table.quantity} in "{model.life_table.name}".')


def assumptions(model: Model) -> Notes:
    """They go with every number that rests on them."""
    return _effect(model), _floor(model)


def _failures(model: Model) -> Iterator[Note]:
    unfitted = [arm for arm in model.all_arms if not arm.usable]
    yield from _about(Caution, "no_curve", "There is no curve for {}, for want of events or of time at risk.", unfitted)
    failed: dict[tuple[str, str], list[FittedArm]] = {}
    for arm in model.arms:
        for problem in dict.fromkeys(fit.problem for fit in arm.fits.values() if fit.problem):
            families = in_words((family for family, fit in arm.fits.items() if fit.problem == problem), "or")
            failed.setdefault((families, problem), []).append(arm)
    for (families, problem), arms in failed.items():
        yield from _about(Note, "family_unusable", f"There is no {families} curve for {{}}, because {problem}.", arms)


def _choices(model: Model) -> Iterator[Note]:
    if model.spec.until is None:
        text = f"The curves run to {time_in_words(model, model.until)}, about three times the longest follow-up."
        yield Note("until_chosen", text).advising("Set `until` to your model's time horizon.")
    if by_aic := [arm for arm in model.arms if not model.asked_family(arm)]:
        unless = "" if len(by_aic) == len(model.arms) else ", unless one was named for it"
        text = f"An arm's family is the one with the lowest AIC over its study's arms{unless}."
        yield Note("family_chosen", text).advising("Judge its tail against outside evidence, and set `family`.")
    redrawn = [arm for arm in model.arms if model.parameter_draws(arm)[1] > MANY_REDRAWN]
    text = f"Over {MANY_REDRAWN:.0%} of the spline's draws for {{}} had a hazard below zero, and were drawn again."
    yield from _about(Note, "draws_replaced", text, redrawn)


def _comparisons(model: Model) -> Iterator[Note]:
    compared = [arm for arm in model.arms if model.reference(arm)]
    text = "The comparison of {} with its reference was not randomised, and may be confounded."
    yield from _about(Caution, "not_randomised", text, [arm for arm in compared if not arm.is_randomised])
    if model.spec.treatment_effect == "fitted":
        return
    alone = [arms[0] for arms in model.studies.values() if len(arms) == 1]
    yield from _about(Note, "no_reference", "With no other curve in its study, {} keeps its own throughout.", alone)
    overtaken = [arm for arm in compared if model.spec.waning and arm.end > model.spec.waning[0]]
    text = "Waning would start within the follow-up of {}. It waits until that ends, and is abrupt if it is then over."
    yield from _about(Caution, "waning_within_data", text, overtaken)


def _shift_by_floor(model: Model, arm: FittedArm) -> float:
    floored, end = model.estimate(arm), np.array([arm.end])
    return (replace(floored, floor=None).survival(end) - floored.survival(end)).item()


def _tails(model: Model) -> Iterator[Note]:
    alive = [arm for arm in model.arms if model.estimate(arm).survival(np.array([model.until])) > MANY_ALIVE]
    text = f"Survival at {time_in_words(model, model.until)} is still over {MANY_ALIVE:.0%} for {{}}"
    yield from _about(Note, "still_alive", f"{text}, so the restricted mean is not a lifetime's.", alive)
    if model.floor is None:
        own_tails = (arm for arm in model.arms if model.effect_on(arm) == "fitted")
        level = [arm for arm in own_tails if model.family(arm) == "gompertz" and arm.fits["gompertz"].estimate[0] < 0]
        text = "The Gompertz curve for {} levels off, as if some patients never had the event."
        yield from (note.advising("Give a `life_table`.") for note in _about(Caution, "levels_off", text, level))
        return
    shifted = [arm for arm in model.arms if _shift_by_floor(model, arm) > NOTABLE_SHIFT]
    text = f"The life table lowers survival by over {100 * NOTABLE_SHIFT:g} points within the follow-up of {{}}."
    yield from (
        note.advising("Check `age` and `time_unit`.") for note in _about(Caution, "floor_within", text, shifted)
    )
    if model.floor.ages(np.array(model.until)) > model.floor.last_age + 1:
        text = f"The life table's last rate, at age {model.floor.last_age:g}, is kept for all later ages."
        yield Note("life_table_ends", text)


def notes_on(model: Model) -> Notes:
    return *assumptions(model), *_failures(model), *_choices(model), *_comparisons(model), *_tails(model)


def _span(model: Model, arm: FittedArm, families: Collection[str]) -> tuple[float, str]:
    """How far apart these families' restricted means lie, and the same in words."""
    means = {family: model.alternatives[arm][family].mean[0] for family in families}
    alive = [model.alternatives[arm][family].alive[0] for family in families]
    low, high = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
    return means[high] - means[low], (
        f"restricted means from {number(means[low])} ({low}) to {number(means[high])} ({high}), and survival at "
        f"{time_in_words(model, model.until)} from {percent(min(alive))} to {percent(max(alive))}"
    )


def _tails_of(model: Model, study: str) -> str:
    arms, excess = model.studies[study], model.excess_aic[study]
    if len(excess) == 1:
        return (
            f'In "{study}" only the {next(iter(excess))} family fits every arm, so its tail has none to compare with.'
        )
    families = [family for family in excess if excess[family] <= SIMILAR_AIC]
    which = f"the {len(families)} families within {SIMILAR_AIC} of the lowest AIC"
    if len(families) == 1:
        which = f"no family is within {SIMILAR_AIC} of the AIC of {families[0]}, and all {len(excess)}"
        families = list(excess)
    widest = max(arms, key=lambda arm: _span(model, arm, families)[0])
    most = ", the arm whose mean varies most," if len(arms) > 1 else ""
    return f'In "{study}", {which} give "{widest.treatment}"{most} {_span(model, widest, families)[1]}.'


def conclusions_of(model: Model) -> list[str]:
    return [*(_tails_of(model, study) for study in model.studies), " ".join([*assumptions(model), ABOUT_AIC])]
