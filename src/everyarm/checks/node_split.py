"""Direct against indirect evidence in a Bayesian fit, by splitting each comparison (Technical Support Document 4)."""

import numpy as np

from everyarm.analyses.bayes.fit import BayesianFit
from everyarm.analyses.bayes.model import NetworkModel
from everyarm.checks.check import Check, Exhibit
from everyarm.checks.on_link_scale import bounded_directly, on_own_measure
from everyarm.checks.split_display import (
    SPLIT_EFFECTS,
    SPLIT_GUIDE,
    SPLIT_TITLE,
    SPLIT_TYPES,
    as_exhibit,
    plot_node_split,
)
from everyarm.core.arrays import Design, Flags
from everyarm.core.graph import reachable
from everyarm.core.notes import Note, failures, reworded
from everyarm.core.progress import task
from everyarm.core.summaries import Summary, summarise, tail_share
from everyarm.core.tables import Table, columns_of
from everyarm.data.dataset import Data
from everyarm.data.reference import facing_reference
from everyarm.data.selection import NO_LOOP, has_loop
from everyarm.engines.sampler.posterior import Draws, Posterior, Reported, Sampling
from everyarm.engines.sampler.sampling import sample
from everyarm.families.events import bounded_groups
from everyarm.results.effects import effect_name
from everyarm.results.spec import Better

MOST_SPLIT_IN_A_REPORT = 60  # direct comparisons


def _linked(data: Data, studies: Flags, first: int, second: int) -> bool:
    a, b = (arms[studies[arms]] for arms in data.arm_pairs)
    edges = np.zeros((len(data.treatments),) * 2, dtype=bool)
    edges[data.treatment[a], data.treatment[b]] = True
    return bool(reachable(edges | edges.T, first)[second])


def _split(network: NetworkModel, sampling: Sampling, direct: Flags, first: int, second: int) -> Posterior:
    """The symmetric model of White (2015): in the studies of both treatments, each bears half of the difference."""
    data = network.data
    effects, design = network.effects
    side = direct * (0.5 * (data.treatment == first) - 0.5 * (data.treatment == second))
    with_difference = Design.side_by_side([design, Design.indicator(0 * data.study, 1, side)])

    def report(draws: Draws) -> Reported:
        draws = network.report(draws).draws
        a, b = (0.0 if at == network.reference else draws[effect_name(data.treatments[at])] for at in (first, second))
        parts = {
            "direct": a - b + draws["difference"],
            "indirect": np.asarray(a - b),
            "difference": draws["difference"],
        }
        return Reported(parts, tuple(parts), ())

    return sample(
        network.model([*effects, network.priors.location("difference")], with_difference), sampling.for_checks(), report
    )


def node_split(fit: BayesianFit) -> Table:
    """Direct against indirect evidence, from a refit for each comparison that other studies also inform.

    Returns:
        A row for each such comparison (van Valkenhoef et al. 2016), with both estimates, their difference and its p.

    Example:
        >>> bool((ea.bayes("example:antiplatelet").node_split()["p"] > 0.05).all())
        True
    """
    network, effects = fit.plan.network, fit.on_link_scale.relative
    data, rows, notes = network.data, [], list[Note]()
    later, earlier, _ = data.direct
    pairs = list(zip(*facing_reference(later, earlier, network.reference)))
    with task("Splitting nodes") as show:
        for done, (first, second) in enumerate(pairs):
            show(done, len(pairs))
            direct = data.study_total(np.isin(data.treatment, (first, second))) == 2
            if not _linked(data, ~direct, first, second):
                continue
            name, versus = data.treatments[first], data.treatments[second]
            rest = data.keep(~direct)
            group = dict(zip(rest.treatments, bounded_groups(rest)))
            if group[name] != group[versus] or not bounded_directly(data, direct, first, second):
                text = f'"{name}" against "{versus}" was not split: the events do not bound both of its sides.'
                notes.append(Note("not_split", text))
                continue
            split = _split(network, fit.spec.sampling, direct, first, second)
            [pooled] = effects.between(np.array([first]), np.array([second])).rows()
            row = {"treatment": name, "versus": versus, "studies": len(set(data.study[direct]))}
            row |= Summary(*(pooled[part] for part in Summary._fields)).columns("network")
            for part in split.main:
                row |= summarise(split.draws[part].ravel(), fit.level).columns(part)
            rows.append(row | {"p": tail_share(split.draws["difference"])})
            notes += [reworded(note, f'"{name}" against "{versus}": {note}') for note in split.notes()]
    if not rows:
        none = Note("nothing_to_split", "No comparison has both direct and separate indirect evidence.")
        notes.append(none if has_loop(data) else NO_LOOP)
    columns = columns_of(rows) or {"treatment": [], "versus": []}
    table = effects.table(SPLIT_TITLE, columns, SPLIT_TYPES, SPLIT_EFFECTS, notes)
    return on_own_measure(table.marked_unless(not failures(table.notes)), fit)


def _too_slow(fit: BayesianFit) -> Note | None:
    if len(fit.data.direct[0]) > MOST_SPLIT_IN_A_REPORT and has_loop(fit.data):
        text = "With this many comparisons, the refits would take too long."
        return Note("too_slow", text).advising("Run `everyarm bayes --show node-split`.")
    return None


def _exhibits(fit: BayesianFit, table: Table, better: Better | None) -> list[Exhibit]:
    return [as_exhibit(fit, table, NODE_SPLIT.title)] if has_loop(fit.data) else []


NODE_SPLIT: Check = Check(
    name="node_split",
    analysis="bayes",
    title="Direct and indirect evidence, by Bayesian node-splitting",
    run=node_split,
    under_structure="plain",
    plot=plot_node_split,
    section="consistency",
    too_slow=_too_slow,
    exhibits=_exhibits,
    guide=SPLIT_GUIDE,
    method=lambda fit, table: (
        "Each node was split in turn (van Valkenhoef et al. 2016), with the effects' prior on the difference."
        if len(table)
        else None
    ),
)
