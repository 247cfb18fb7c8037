"""The sections on times to an event."""

from collections.abc import Iterator
from functools import partial

from everyarm.analyses.bayes.hazards.tables import by_time
from everyarm.analyses.extrapolate.result import Extrapolation
from everyarm.checks.check import Plot
from everyarm.core.notes import Note
from everyarm.families.survival.family import WITHOUT_ROWS, has_rows, has_times, timed_arms
from everyarm.plots import extrapolation, hazards, kaplan_meier
from everyarm.render.blocks import Bullets, Paragraph
from everyarm.reports.document.parts import Part, not_included, shown, table_or_reason
from everyarm.reports.outcome import Outcome, part_of
from everyarm.reports.primary import model_name

GUIDES = {
    "hazard_ratios": "Each is the ratio of the hazards at one time, among those who are still at risk then.",
    "survival": "The share of the same patients who would be without the event, under each treatment.",
    "rmst": "The mean time without the event up to the horizon, which means the same whether or not hazards cross.",
    "medians": "The time by which half of the same patients would have had the event.",
}
DASHES = "The band is the interval. A dotted line marks where the evidence ends, and the curve is dashed beyond it."


def own_curves(outcome: Outcome) -> Iterator[Part]:
    if not has_times(data := outcome.data):
        return
    if not has_rows(data):
        yield not_included("Kaplan-Meier curves", Note("without_patients", WITHOUT_ROWS))
        return
    many = len(data.study_names(timed_arms(data))) > kaplan_meier.MOST_PANELS
    which = f"the {kaplan_meier.MOST_PANELS} largest studies" if many else "each study"
    guide = "Each curve is the share of an arm that is without the event. It is least sure where few are at risk."
    if any(one and one.points is not None for one in data.patients):
        guide += " The dots were read from the published figure, and the curve is that of the reconstructed patients."
    yield Plot("kaplan-meier", f"Kaplan-Meier curves of {which}", partial(kaplan_meier.kaplan_meier, data), guide)
    yield from table_or_reason(outcome, "times", "Times to the event", "Each arm's own events and follow-up.")
    guide = "A study's lines are parallel if its hazards are proportional, and straight if they are Weibull."
    draw = partial(kaplan_meier.cumulative_hazards, data)
    yield Plot("cumulative-hazards", f"Log cumulative hazards of {which}", draw, guide)
    guide = "A small p says that a study's hazard ratio changes over time."
    yield from table_or_reason(outcome, "proportional_hazards", "Test of proportional hazards", guide)


def over_time(outcome: Outcome) -> Iterator[Part]:
    if (fit := outcome.hazards_fit) is None:
        return
    source = f"from the {model_name(fit)} model"
    if fit is not outcome.primary:
        yield Paragraph(f"These results are {source}, which is not the primary one.")
    plots = {
        "hazard_ratios": Plot(
            "hazard-ratios", f"Hazard ratios over time, {source}", partial(hazards.hazard_ratios, fit), DASHES
        ),
        "survival": Plot("survival", f"Survival, {source}", partial(hazards.survival, fit), DASHES),
    }
    for name, guide in GUIDES.items():
        table = outcome.tables.get(part_of(fit, name))
        if table is not None and (name, fit.curves.shape.kind) != ("hazard_ratios", "proportional"):
            yield from shown((by_time(table) if name in plots else table).titled(f"{table.title}, {source}"), guide)
            yield from [plots[name]] if name in plots else []


def beyond_the_data(outcome: Outcome) -> Iterator[Part]:
    if (result := outcome.extrapolation) is None:
        yield from table_or_reason(outcome, "extrapolation", "Extrapolation", "")
    else:
        yield Paragraph(
            "Each arm has its own curves here. Nothing is pooled across studies, or comes from the network."
        )
        yield Bullets("", tuple(result.conclusions))
        for table in result.printed_tables:
            yield from shown(table, "")
        yield from _extrapolated_plots(result)
        yield Bullets("", tuple(note for note in result.notes if note not in outcome.data.notes))
    for title, case in outcome.cases.items():
        for name in ("rmst", "differences") if case.extrapolation else ():
            if (own := case.tables.get(f"extrapolation {name}")) is not None:
                yield from shown(own.titled(f'{own.title}, in the scenario "{title}"'), "")


def _extrapolated_plots(result: Extrapolation) -> Iterator[Plot]:
    guide = "The broad line is the family in use, with its interval, and the others are thin. Follow-up is shaded."
    yield Plot(
        "extrapolated-survival", "Survival beyond the data", partial(extrapolation.survival, result, None), guide
    )
    yield Plot("extrapolated-hazard", "Hazards beyond the data", partial(extrapolation.hazard, result, None), guide)
    if result.model.has_comparisons:
        draw = partial(extrapolation.hazard_ratios, result, None)
        yield Plot("extrapolated-hazard-ratios", "The hazard ratios that those imply", draw, guide)
