"""The options of `simulate`."""

from everyarm.analyses.bayesian_spec import PriorSetSpec
from everyarm.analyses.borrow.methods import METHODS
from everyarm.analyses.spec import AnalysisSpec
from everyarm.core.defaults import LEVEL
from everyarm.core.kinds import Choices, Label, Place, Places, Text, Whole
from everyarm.core.spec import option, options_of


class SimulationSpec(PriorSetSpec):
    scenario: tuple[str, ...] = option(
        (),
        'The worlds to simulate: those of Singh et al. (S1 to S15, "S1*" to "S5*", or all), or your own TOML file.',
        Places("NAME"),
        group="Simulation",
    )
    reference: str | None = option(
        None, "With `like`, the treatment that the others are compared with.", Label("TREATMENT"), group="Simulation"
    )
    replicates: int = option(
        150,
        "How many data sets to simulate for each scenario. More give smaller Monte Carlo errors.",
        Whole(least=1, most=100_000),
        group="Simulation",
    )
    methods: tuple[str, ...] = option(
        (),
        "The borrowing methods to try on each data set. By default, all that apply.",
        Choices(choices=tuple(METHODS)),
        group="Simulation",
        also="method",
    )
    level: float = option(
        LEVEL, "The level of the intervals whose coverage is measured.", options_of(AnalysisSpec)["level"].kind
    )
    ess: int = option(
        1000,
        "How long to sample each fit: until its results are as precise as this many independent draws would make them.",
        Whole(least=400, most=100_000),
        group="Sampling",
    )
    workers: int | None = option(
        None,
        "How many processes to run on this machine. By default, one for each core.",
        Whole(least=1, most=1024),
        group="Simulation",
    )
    scheduler: str | None = option(
        None, "The address of a Dask cluster to run on, in place of this machine.", Text("ADDRESS"), group="Simulation"
    )
    out: str | None = option(
        None,
        "A folder for the results. Work is saved there as it goes, and the same request resumes or extends it.",
        Place("DIR"),
        group="Output",
    )
