"""The same comparisons from several fits, with a column for each."""

from collections.abc import Iterable, Mapping, Sequence

from everyarm.core.formats import UNDEFINED
from everyarm.render.blocks import Grid
from everyarm.render.grids import estimates_as_text
from everyarm.reports.verdicts import Pair, by_pair, is_clear
from everyarm.results.fit import Fit


def side_by_side(
    title: str, guide: str, pairs: Sequence[Pair], fits: Mapping[str, Fit], notes: Iterable[str] = ()
) -> Grid:
    columns, strong = [], set()
    for column, (name, fit) in enumerate(fits.items(), 1):
        entries = by_pair(fit)
        places = {pair: at for at, pair in enumerate(entries)}
        known = [pair for pair in pairs if pair in entries]
        texts = dict(zip(known, estimates_as_text(fit.table("league").take([places[pair] for pair in known]))))
        header = f"{name}{'' if fit.converged else ' (not converged)'}: {fit.measure.label} ({fit.relative.interval})"
        columns.append([header, *(texts.get(pair, UNDEFINED) for pair in pairs)])
        strong |= {(row, column) for row, pair in enumerate(pairs) if is_clear(entries.get(pair))}
    headers, *rows = zip(["Comparison", *(f"{treatment} vs {versus}" for treatment, versus in pairs)], *columns)
    guide += " An effect is in bold where its interval excludes no effect. A dash marks one that is not given."
    numeric = (False, *[True] * len(columns))
    return Grid(title, headers, tuple(rows), numeric, tuple(notes), guide=guide, strong=frozenset(strong))
