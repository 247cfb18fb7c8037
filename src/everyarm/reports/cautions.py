"""The notes that a report puts before its results."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from everyarm.analyses.borrow.all_methods import notes_of_methods
from everyarm.core.notes import Caution, Note, Notes, failures, once_each, reworded, without_failures
from everyarm.readers.spec import has_effect_threshold
from everyarm.reports.outcome import NOT_ASKED, Outcome, checks_run, part_of
from everyarm.reports.primary import bayesian_structure, model_name
from everyarm.results.fit import Fit
from everyarm.results.ranking import about_direction

PARTS_IN_WORDS = {
    "nma": "the frequentist analysis",
    "bayes": "the Bayesian analysis",
    "borrow": "the analysis with single-arm studies",
    "draws": "the draws",
    "borrowed draws": "the draws with single-arm studies",
    "curve draws": "the draws of survival",
    "extrapolation": "the extrapolation",
    "cycles": "the draws of extrapolated survival",
    "tipping": "the tipping points",
}
NEVER_GROUPED = "part_missing", "option_unused", "primary_unusable"


def _first_failure(label: str, notes: Notes) -> Notes:
    return tuple(reworded(note, f"{label}: {note}") for note in failures(notes)[:1])


def unconverged(outcome: Outcome) -> list[Note]:
    """The warning of each fit that did not converge."""
    fits: dict[str, Fit] = {f"The {label} analysis": fit for label, fit in outcome.network_fits.items()}
    fits |= {f"The {model_name(fit)} model": fit for fit in outcome.variants.values()}
    if outcome.methods:
        fits |= outcome.methods.fits
    if borrowing := outcome.borrowing_fit:
        fits |= {borrowing.label: borrowing, borrowing.spec.chosen.trials_label: borrowing.rct_only()}
    for name, found in outcome.scenarios.items():
        fits |= {f'Scenario "{name}", {PARTS_IN_WORDS[analysis]}': fit for analysis, fit in found.items()}
    notes = [note for label, fit in fits.items() for note in _first_failure(label, fit.notes)]
    notes += [note for name, prior in outcome.pooled.items() for note in _first_failure(name, prior.notes)]
    for table in outcome.tables.values():  # of the refits that a table needed
        notes += [reworded(note, f"{table.title}: {note}") for note in table.notes if note.code == "not_converged"]
    of_tipping = failures(outcome.tipping.notes if outcome.tipping else ())
    return [*notes, *(reworded(note, f"The tipping points: {note}") for note in of_tipping)]


def notes_of_other_methods(outcome: Outcome, known: Collection[Note]) -> list[Note]:
    """Those of the methods compared, less any that only repeats one that is `known`."""
    if outcome.methods is None:
        return []
    repeats = {shown for note, shown in notes_of_methods(outcome.methods.methods).items() if note in known}
    return [note for note in without_failures(outcome.methods.notes) if note not in repeats]


def missing_in_words(part: str) -> str:
    if not part.startswith("scenario "):
        return f'The part "{part}" is missing.'
    title, _, own = part.removeprefix("scenario ").rpartition(", ")
    if own in PARTS_IN_WORDS:
        return f'The scenario "{title}" lacks {PARTS_IN_WORDS[own]}.'
    return f'The scenario "{part.removeprefix("scenario ")}" is missing.'


def _missing_parts(outcome: Outcome) -> Iterator[Note]:
    """Those that the user would expect, or has asked for."""
    expected = {
        "nma": "The frequentist analysis is missing.",
        "bayes": "The Bayesian analysis is missing.",
        "draws": "There are no draws for an economic model.",
    }
    if structure := bayesian_structure(outcome.options):
        expected["bayes"] = f"The Bayesian analysis, which alone has `{structure}`, is missing."
    expected |= {f"pooled {name}": f"The studies of {name} could not be pooled." for name in outcome.data.treatments}
    if not outcome.data.randomised.all():
        expected["borrow"] = "The single-arm studies could not be used."
    if has_effect_threshold(outcome.options):
        expected["tipping"] = "There are no tipping points for the given threshold."
    if "baseline_risk" in outcome.options:
        expected |= {
            f"{analysis} risks": f"The given baseline risk could not be used in {PARTS_IN_WORDS[analysis]}."
            for analysis in outcome.fits
        }
    if "important" in outcome.options and outcome.primary:
        expected[part_of(outcome.primary, "certainty")] = "Certainty was not rated."
        expected.setdefault("borrow certainty", "With the single-arm studies, certainty was not rated.")
        expected[part_of(outcome.primary, "thresholds")] = "There are no thresholds."
    expected |= {
        "subgroups": "The subgroups could not be pooled.",
        "borrowed draws": "There are no draws with single-arm studies.",
        "extrapolation": "Nothing was extrapolated.",
        "cycles": "There are no draws of extrapolated survival.",
        "curve draws": "There are no draws of survival.",
    }
    omitted = outcome.all_omitted
    for part in omitted:
        if part not in expected and (part in outcome.failed or part not in outcome.omitted):
            expected[part] = missing_in_words(part)
    for part, lead in expected.items():
        if part in omitted and omitted[part].code != NOT_ASKED:
            yield Caution("part_missing", f"{lead} {omitted[part].statement}").advising(omitted[part].advice)
    if outcome.chosen and outcome.chosen.reason == "named_unusable" and outcome.primary:
        text = (
            f"The planned primary model could not be fitted, so the {model_name(outcome.primary)} one stands in for it."
        )
        yield Caution("primary_unusable", text)


def notes_of_fits(outcome: Outcome) -> dict[Note, Note]:
    """Each as it is shown: after the analyses that it is of, unless the primary one is among them."""
    labels = {"nma": "frequentist analysis", "bayes": "Bayesian analysis", "borrow": "with single-arm studies"}
    by_fit = {
        labels[analysis]: (
            *fit.notes,
            *(
                note
                for note in getattr(outcome.tables.get(part_of(fit, "risks")), "notes", ())
                if isinstance(note, Caution)
            ),
        )
        for analysis, fit in outcome.fits.items()
    }
    own = by_fit[labels[outcome.primary.analysis]] if outcome.primary else ()
    return {note: note for note in own} | {note: shown for note, shown in once_each(by_fit).items() if note not in own}


def _cautions_among(notes: Iterable[Note]) -> list[Note]:
    return [note for note in without_failures(notes) if isinstance(note, Caution)]


def main_warnings(outcome: Outcome) -> Notes:
    """Those that bear on the findings, apart from those about convergence."""
    bearing = {note for fit in (outcome.primary, outcome.borrowing_fit) if fit for note in fit.notes}
    notes = [shown for note, shown in notes_of_fits(outcome).items() if note in bearing or note is shown]
    notes += once_each({name: prior.notes for name, prior in outcome.pooled.items()}).values()
    notes += about_direction(outcome.primary.relative, outcome.better) if outcome.primary else ()
    notes += outcome.extrapolation.notes if outcome.extrapolation else ()
    cautions = [*_missing_parts(outcome), *outcome.notes, *_cautions_among(notes)]
    for fit in outcome.fits.values():
        cautions += [note for check, table in checks_run(outcome, fit) if (note := check.warning(table))]
    for check, table in checks_run(outcome, outcome.primary) if outcome.primary else ():
        cautions += _cautions_among(note for note in table.notes if note.code == check.finding)
    for title, case in outcome.cases.items():
        own = [
            *(note for note in case.notes if note not in outcome.notes),
            *(note for note in _missing_parts(case) if note.code == "primary_unusable"),
        ]
        cautions += [reworded(note, f'Scenario "{title}": {note}') for note in own]
    return tuple(dict.fromkeys(cautions))


def warnings_of(outcome: Outcome) -> Notes:
    """With those of the sensitivity analyses."""
    others = [
        *notes_of_fits(outcome).values(),
        *notes_of_other_methods(outcome, outcome.borrowing_fit.notes if outcome.borrowing_fit else ()),
    ]
    return tuple(dict.fromkeys([*main_warnings(outcome), *_cautions_among(others)]))


def grouped(notes_by_outcome: Mapping[str, Notes], most: int) -> Iterator[tuple[Note, int]]:
    """Each once, with at `most` a few of a kind. The last of a kind comes with the number that it stands for."""
    by_code: dict[str, list[Note]] = {}
    for shown in once_each(notes_by_outcome).values():
        by_code.setdefault(shown.code, []).append(shown)
    for code, notes in by_code.items():
        kept = notes if code in NEVER_GROUPED else notes[:most]
        yield from ((note, len(notes) - len(kept) if note is kept[-1] else 0) for note in kept)
