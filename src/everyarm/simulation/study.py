"""`simulate`: how each borrowing method performs where the truth is known."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import nullcontext
from dataclasses import asdict, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from everyarm.analyses.borrow.methods import METHODS, RBP
from everyarm.core.errors import InputError, Problem, refusal, refuse_any
from everyarm.core.notes import Caution, Note, Notes
from everyarm.core.progress import Callback, task, watching
from everyarm.core.spec import Options, checked, options_of, with_keywords
from everyarm.core.tables import Table, columns_of, plain
from everyarm.core.words import quoted
from everyarm.readers.inputs import as_data
from everyarm.readers.joining import Input
from everyarm.readers.spec import ReadSpec
from everyarm.simulation.catalogue import scenarios_named
from everyarm.simulation.executors import executor_for
from everyarm.simulation.lookalike import scenarios_like
from everyarm.simulation.performance import performance
from everyarm.simulation.replicates import Settings, plan_for, run_batch
from everyarm.simulation.result import PERFORMANCE_TYPES, Simulated
from everyarm.simulation.scenario import Scenario
from everyarm.simulation.spec import SimulationSpec
from everyarm.simulation.store import Store, batches, earlier_defaults
from everyarm.simulation.writing import require_room_for_results, write_results

CONDITIONAL_TRUTH = Note(
    "conditional_truth",
    "rbp and rct-bayes are judged against what they estimate: the mean effect within a trial, and the outcomes of a "
    "typical trial. The others are judged against population averages.",
)


@with_keywords(option for option in options_of(SimulationSpec, ReadSpec).values() if option.name != "scenario")
def simulate(
    scenario: str | PathLike[str] | Sequence[str] | None = None,
    *,
    like: Input | Sequence[Input] | None = None,
    progress: Callback | None = None,
    **options: Any,
) -> Simulated:
    """Measure each borrowing method's coverage and gain, on simulated data whose truth is known.

    Args:
        scenario: Those of Singh et al. ("S1" to "S15", "S1*" to "S5*", or "all"), or a TOML file of your own.
        like: In place of a scenario, data of your own to simulate evidence like: a path, a table or `Data`.
        progress: A function to call with the `Progress` of the work. It cancels the work by raising an exception.
        **options

    Returns:
        A `Simulated`, with its `summary()` and `plots()`.

    Example:
        >>> ea.simulate("S13", methods="hcp", replicates=2, workers=1).summary()["replicates"].tolist()[0]
        2
    """
    known = checked({"scenario": scenario, **options}, options_of(SimulationSpec, ReadSpec))
    earlier = {name: value for name, value in earlier_defaults(known.get("out")).items() if name not in known}
    spec, reading = SimulationSpec.taking(known | earlier), ReadSpec.taking(known)
    refuse_any(_problems(spec, reading, has_data=like is not None))
    with watching(progress):
        if like is None:
            return _run(
                [one for name in spec.scenario for one in scenarios_named(name)], spec, _about_defaults(earlier)
            )
        scenarios, notes = scenarios_like(as_data(like, reading), spec.reference, spec.priors)
        return _run(scenarios, spec, (*_about_defaults(earlier), *notes))


def _about_defaults(earlier: Options) -> Notes:
    kept = [f"{name} {value if isinstance(value, str) else ', '.join(value)}" for name, value in earlier.items()]
    text = f"The folder is of format 1, so its run keeps the defaults that it began with: {'; '.join(kept)}."
    return (Note("earlier_defaults", text),) if kept else ()


def _problems(spec: SimulationSpec, reading: ReadSpec, *, has_data: bool) -> Iterator[Problem]:
    if has_data == bool(spec.scenario):
        yield Problem(
            "there must be one thing to simulate", "Give a `scenario`, such as S13 or all, or else data to be `like`."
        )
    if not has_data:
        if spec.reference is not None:
            yield Problem("`reference` is for data to be `like`: a scenario's is its control", "Leave it out.")
        for name in reading.changed():
            yield Problem(f"`{name}` is for reading a file, and there is none", "Name one with `like`.")
    if spec.workers is not None and spec.scheduler is not None:
        yield Problem("`workers` are local, and a `scheduler` has its own", "Leave it out.")


def _run(scenarios: list[Scenario], spec: SimulationSpec, notes: Notes) -> Simulated:
    if not scenarios or len({one.name for one in scenarios}) < len(scenarios):
        raise refusal("the scenarios must have different names, and there must be one", "Give each once.")
    usable, left_out = _usable_methods(scenarios[0], spec)
    settings = Settings(spec.seed, spec.priors, spec.level, spec.ess, usable)
    described = plain(asdict(settings)) | {"scenarios": {one.name: one.to_dict() for one in scenarios}}
    rows: list[dict[str, Any]] = []
    with TemporaryDirectory() if spec.out is None else nullcontext(spec.out) as folder:
        store = Store(Path(folder), described)
        require_room_for_results(Path(folder))
        _run_missing(store, scenarios, settings, spec)
        for one in scenarios:
            found = [fits for numbers in batches(spec.replicates) for fits in store.load(one.name, numbers) or ()]
            rows += performance(one, found, spec.level)
    if failed := sum({(row["scenario"], row["method"]): row["not_converged"] for row in rows}.values()):
        text = f"{failed:,} fits did not converge. They are counted in `not_converged`, and kept in every measure."
        notes = (Caution("fits_not_converged", text), *notes)
    if any(one.interpolated for one in scenarios):
        notes += (Note("interpolated", "Interpolated scenarios have values that the paper's text does not state."),)
    if RBP.name in usable:
        notes += (CONDITIONAL_TRUTH,)
    table = Table("Performance", columns_of(rows), PERFORMANCE_TYPES)
    result = Simulated(
        table, described | {"replicates": spec.replicates, "like": not spec.scenario}, (*notes, *left_out)
    )
    if spec.out is not None and (copies := write_results(result, Path(spec.out))):
        kept = f"The earlier results may have been edited, so they are kept as {quoted(map(str, copies))}."
        return replace(result, notes=(*result.notes, Note("earlier_results_kept", kept)))
    return result


def _usable_methods(scenario: Scenario, spec: SimulationSpec) -> tuple[tuple[str, ...], Notes]:
    usable, refusals = [], []
    for name, method in METHODS.items():
        try:
            if name in spec.methods or not spec.methods:
                plan_for(scenario, scenario.template, name, spec.priors)
                usable.append(name)
        except InputError as refused:
            if spec.methods or (method.is_from_paper and not usable):
                raise
            refusals.append(Note("method_not_fitted", f"{method.label} was left out. {refused.causes}"))
    return tuple(usable), tuple(refusals)


def _run_missing(store: Store, scenarios: list[Scenario], settings: Settings, spec: SimulationSpec) -> None:
    wanted = [(one, numbers) for numbers in batches(spec.replicates) for one in scenarios]
    missing = [(one, numbers) for one, numbers in wanted if store.load(one.name, numbers) is None]
    if not missing:
        return
    waiting, done = iter(missing), 0
    running: dict[Future[Any], tuple[str, range]] = {}
    with executor_for(spec.scheduler, spec.workers) as (executor, capacity), task("Simulating") as show:
        if spec.scheduler is None:  # while the workers start, the sampler is compiled here, and not by each of them
            executor.submit(run_batch, scenarios[0], settings, range(0))
            run_batch(scenarios[0], settings, range(1))
        while done < len(missing):
            for one, numbers in islice(waiting, capacity - len(running)):
                running[executor.submit(run_batch, one, settings, numbers)] = one.name, numbers
            for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                store.save(*running.pop(future), future.result())
                done += 1
            show(done, len(missing))
