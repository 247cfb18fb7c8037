"""Numerical work that is done once for the same arguments. All that leads to the arguments is still run each time."""

import hashlib
import io
import pickle
from copy import deepcopy

from everyarm.engines.sampler import running


def digest(*values):
    pickler = pickle.Pickler(buffer := io.BytesIO())
    pickler.fast = True  # so that it goes by value, and not by which parts are the same object
    pickler.dump(values)
    return hashlib.sha256(buffer.getvalue()).digest()


def shared(work):
    """Only for work that leaves its arguments as they were."""
    results = {}

    def once(*arguments, **options):
        try:
            key = digest(arguments, options)
        except (pickle.PicklingError, AttributeError):  # they hold a lambda or a local function
            return work(*arguments, **options)
        if key not in results:
            results[key] = work(*arguments, **options)
        return deepcopy(results[key])

    return once


def shared_sizes(measure):
    """Of texts, which matplotlib measures afresh for each figure and format."""
    sizes = {}

    def once(renderer, text, font, ismath):
        if (key := (getattr(renderer, "dpi", None), text, font.copy(), ismath)) not in sizes:
            sizes[key] = measure(renderer, text, font, ismath)
        return sizes[key]

    return once


def shared_average(average_mixed_model):
    """The model's next search starts from the modes that this work leaves in it, so they are kept too."""

    @shared
    def with_modes(model, *arguments):
        return average_mixed_model(model, *arguments), [batch.mode for batch in model.batches]

    def once(model, *arguments):
        averaged, modes = with_modes(deepcopy(model), *arguments)
        for batch, mode in zip(model.batches, modes):
            batch.mode = mode
        return averaged

    return once


def shared_chains(run_chains):
    """A run serves again where its draws give the same report, under the same rule for stopping."""
    runs = {}

    def once(model, sampling, report):
        key, asked = (digest(model, sampling), running.shortfall_of.__code__), []
        for draws, reported, posterior in runs.setdefault(key, []):
            if digest(report(draws)) == reported:
                return posterior
        posterior = run_chains(model, sampling, lambda draws: asked.append(draws) or report(draws))
        runs[key].append((asked[-1], digest(report(asked[-1])), posterior))
        return posterior

    return once
