"""The simulated tables that `reconstruct` and `adjust` are timed on. Each is made from a seed and a size."""

import numpy as np
import pandas as pd
from inputs import network
from simulated_network import World
from simulated_populations import tables
from simulated_survival import as_published


def curves(seed, studies, treatments):
    """Digitised, with their numbers at risk."""
    return pd.concat(as_published(network(seed, studies, treatments, kind="times")))


def two_studies(seed, patients, kind):
    """The patients of one trial, the summaries of another with the same control, and perhaps its times."""
    made = tables(np.random.default_rng(seed), kind, True, patients // 2, 0.5)
    return tuple(table for table in made if table is not None)


def populations(seed, patients):
    """The patients of two trials, and the summaries of two more."""
    world = World(arm=patients // 4)
    return world.tables(world.trials(np.random.default_rng(seed))[0])
