"""Fitting the population adjustments that a plan asks for, or taking those that exist."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from everyarm.analyses.adjust.result import Adjustment
from everyarm.analyses.adjust.spec import AdjustSpec, applies_to_method
from everyarm.analyses.adjust.verb import fit_adjustment, studies_for
from everyarm.core.errors import InputError, Problem, refusal
from everyarm.core.notes import Note, Notes
from everyarm.core.spec import Options, options_of
from everyarm.core.tables import plain
from everyarm.core.words import in_words
from everyarm.data.identity import checksum_of
from everyarm.data.populations import Studies
from everyarm.readers.sources import Source, open_content
from everyarm.reports.adjusted import Adjustments, NamedAdjustment
from everyarm.reports.held_tables import restored_copy
from everyarm.reports.outcome import attempt
from everyarm.reports.pinning import held_to
from everyarm.reports.pins import ADJUST, DECIDE_NOTHING, Choices, Pins
from everyarm.reports.settings import SHARED_WITH_ADJUSTMENTS, Settings, pin_key
from everyarm.reports.spec import USED_WITHOUT_A_NETWORK

NEVER_PINNED = "prior", "margins", "horizon", "resamples", "draws", "classes", "outcome"  # they follow from the rest


def read_planned(options: Options, held: Mapping[str, bytes] = {}) -> Studies:
    """The `held` tables came from no file, and go by the names that the options give them."""

    def source(name: str) -> Source:
        content = held[name] if name in held else restored_copy(name)
        return name if content is None else open_content(content, Path(name).name)[0]

    if "patients" not in options:
        raise refusal("there is no table of your own patients", "Give it as `patients`.")
    arms = source(options["arms"]) if "arms" in options else None
    times = [source(name) for name in options.get("times", ())]
    return studies_for(AdjustSpec.taking(options), source(options["patients"]), arms, times or None)


def _pins_of(fit: Adjustment, given: Options) -> Pins:
    own = [name for name in options_of(AdjustSpec) if applies_to_method(name, fit.model["method"])]
    deciding = {name: given[name] for name in own if name in given and name not in DECIDE_NOTHING}
    resolved = {name: plain(fit.model.get(name)) for name in own if name not in (*given, *NEVER_PINNED)}
    return Pins(
        data=checksum_of([origin.sha256 for origin in fit.origins]),
        options=checksum_of(plain(deciding))[:12],
        files={origin.name: origin.sha256 for origin in fit.origins if origin.sha256},
        choices={ADJUST: {name: value for name, value in resolved.items() if value not in (None, [], {})}},
    )


def fit_planned(
    name: str, settings: Settings, held: Mapping[str, bytes] = {}, studies: Studies | None = None
) -> NamedAdjustment:
    """As the settings pin it. Its `studies` may have been read already."""
    given = settings.adjustments[name]

    def refit(choices: Choices) -> Adjustment | None:
        with suppress(InputError):
            options = {**given, **choices.get(ADJUST, {})}
            return fit_adjustment(read_planned(options, held), AdjustSpec.taking(options))
        return None

    afresh = fit_adjustment(studies or read_planned(given, held), AdjustSpec.taking(given))
    fit, notes = held_to(settings.pinned.get(pin_key(name)), afresh, _pins_of(afresh, given), refit)
    if given.get("join"):
        fit.as_study()  # which refuses one that cannot
    return NamedAdjustment(
        heading=name,
        fit=fit,
        options=settings.given,
        joins=given.get("join", False),
        pins=_pins_of(fit, given),
        notes=notes,
    )


@contextmanager
def _located_in(name: str) -> Iterator[None]:
    """A choice is put into words, since beside the settings it would be taken for an option of the network."""
    import tomli_w

    def located(problem: Problem) -> Problem:
        lines = (" ".join(tomli_w.dumps(plain(one)).split()) for one in InputError(problem).choices)
        advice = f" To that adjustment's settings, add {in_words(lines, 'or')}." if problem.choices else ""
        found = f'in the adjustment "{name}", {problem.found}'
        return replace(problem, found=found, remedy=problem.remedy + advice, choices=())

    try:
        yield
    except InputError as refused:
        raise InputError(*map(located, refused.problems)) from None


def require_network_to_join(settings: Settings) -> None:
    if not any(options.get("join") for options in settings.adjustments.values()):
        return
    if not settings.has_network:
        raise refusal("`join` is set, and there is no network to join", "Give the trials' data, or leave it out.")
    if len(settings.outcomes) > 1:
        remedy = "Save the result of `adjust`, and list its file among the `files` of its own outcome."
        raise refusal("`join` cannot tell which of several outcomes is meant", remedy)


def adjust_as_planned(settings: Settings, held: Mapping[str, bytes] = {}, *, only_joining: bool = False) -> Adjustments:
    """All are read before any is fitted. One that fails does not lose the rest, unless the network needs it."""
    require_network_to_join(settings)
    planned = {name: own for name, own in settings.adjustments.items() if own.get("join") or not only_joining}
    studies, each, omitted = dict[str, Studies](), list[NamedAdjustment](), dict[str, Note]()
    for name, options in planned.items():
        with _located_in(name):
            studies[name] = read_planned(options, held)

    def fitted(name: str) -> NamedAdjustment:
        with _located_in(name):
            return fit_planned(name, settings, held, studies[name])

    for name, options in planned.items():
        is_needed = options.get("join") or (len(planned) == 1 and not settings.has_network)
        if one := fitted(name) if is_needed else attempt(omitted, name, partial(fitted, name)):
            each.append(one)
    if not (each or settings.has_network):
        raise refusal("nothing could be fitted", " ".join(omitted.values()))
    notes = () if settings.has_network else _unused(settings.given, *SHARED_WITH_ADJUSTMENTS)
    return Adjustments(each, omitted, notes)


def adjustments_given(fits: Sequence[Adjustment], options: Options, *, has_network: bool) -> Adjustments:
    """Each goes by its method's short name, with a number if others share it."""
    methods = [fit.model["method"].upper() for fit in fits]
    each = [
        NamedAdjustment(
            heading=f"{method} {methods[: at + 1].count(method)}" if methods.count(method) > 1 else method,
            fit=fit,
            options=options,
        )
        for at, (method, fit) in enumerate(zip(methods, fits))
    ]
    return Adjustments(each, notes=() if has_network else _unused(options))


def _unused(options: Options, *also_used: str) -> Notes:
    idle = [f"`{name}`" for name in options if name not in (*USED_WITHOUT_A_NETWORK, *also_used)]
    note = Note("option_unused", f"There is no network, so {in_words(idle)} went unused.")
    return (note.advising("An adjustment takes only the options that are given to it."),) if idle else ()
