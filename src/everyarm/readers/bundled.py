"""Where the published data sets that come with the package are, and what they hold."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from everyarm.core.errors import InputError, unknown


@dataclass(frozen=True)
class Example:
    outcome: str
    about: str
    source: str
    is_for_adjust: bool = False  # and not for `read`


EXAMPLE_PREFIX = "example:"
EXAMPLES = {
    "antiplatelet": Example(
        "Vascular reocclusion",
        "Vascular reocclusion in 31 trials of aspirin, aspirin with dipyridamole, and control. Lower is better.",
        "Chootrakool and Shi (2008), Open Medical Informatics Journal, Table 2; "
        "from the Antiplatelet Trialists' Collaboration (1994), BMJ 308:159.",
    ),
    "depression": Example(
        "Response",
        "Log odds ratios of response in 93 trials of drugs, psychotherapies and their combinations for depression in "
        "primary care. UC is usual care. Higher is better.",
        "Linde et al. (2016), Journal of Clinical Epidemiology 71:86, as in the R package metadat.",
    ),
    "diabetes": Example(
        "New diabetes",
        "New diabetes in 22 trials of five classes of blood-pressure drug and placebo, each with a risk of bias. "
        "Lower is better.",
        "Elliott and Meyer (2007), Lancet 369:201. The ratings are those with which Papakonstantinou et al. (2020), "
        "Campbell Systematic Reviews 16:e1080, demonstrate CINeMA.",
    ),
    "simulated-curves": Example(
        "Simulated curves",
        "The Kaplan-Meier curves of simulated-survival, as points read from a figure, with their numbers at risk.",
        "Simulated by benchmarks/simulated_survival.py. No patient is real.",
    ),
    "simulated-network-patients": Example(
        "Simulated response",
        "For `adjust` by ml-nmr: 320 simulated patients of two trials of Drug A against placebo. Higher is better.",
        "Simulated by benchmarks/simulated_network.py. No patient is real.",
        is_for_adjust=True,
    ),
    "simulated-network-summaries": Example(
        "Simulated response",
        "For `adjust`, with simulated-network-patients: summaries of two trials of Drugs B and C in older patients.",
        "Simulated by benchmarks/simulated_network.py. No patient is real.",
        is_for_adjust=True,
    ),
    "simulated-patients": Example(
        "Simulated response",
        "For `adjust`: 220 simulated patients of a single-arm study, with their covariates. Higher is better.",
        "Simulated by benchmarks/simulated_populations.py. No patient is real.",
        is_for_adjust=True,
    ),
    "simulated-summaries": Example(
        "Simulated response",
        "For `adjust`, with simulated-patients: the summaries of an older and sicker cohort on standard care.",
        "Simulated by benchmarks/simulated_populations.py. No patient is real.",
        is_for_adjust=True,
    ),
    "simulated-survival": Example(
        "Simulated survival",
        "Simulated months to death of 1,200 patients, in four trials and a single-arm study. Drug A has a hazard ratio "
        "of 0.75 throughout. Drug B has none for four months, and then one of 0.45. Lower is better.",
        "Simulated by benchmarks/simulated_survival.py. No patient is real.",
    ),
    "spondylitis": Example(
        "ASAS20 response",
        "ASAS20 response in one trial of secukinumab against placebo, and in eight earlier placebo groups. "
        "Higher is better.",
        "Baeten et al. (2013), Lancet 382:1705.",
    ),
    "psoriasis": Example(
        "PASI response",
        "PASI 50, 75 and 90 responses in 16 trials of seven treatments for psoriasis and supportive care. Two trials "
        "have two doses of a drug, whose arms are kept apart. Higher is better.",
        "Woolacott et al. (2006), Health Technology Assessment 10(46), as in NICE's TSD 2 (Dias et al. 2011).",
    ),
    "triptans": Example(
        "Freedom from headache",
        "Freedom from headache at two hours in 70 trials of seven triptans for migraine. Each dose is a multiple of "
        "its agent's usual one. Higher is better.",
        "Thorlund et al. (2014), Cephalalgia 34:258, as in the R package MBNMAdose.",
    ),
}


def example_path(name: str) -> Path:
    if name not in EXAMPLES:
        raise InputError(unknown("example", name, list(EXAMPLES)))
    return Path(__file__).with_name("examples") / f"{name}.csv"


def outcome_of_example(file: str, checksum: str | None) -> str | None:
    """If this file is one."""
    name = file.removesuffix(".csv")
    is_ours = name in EXAMPLES and sha256(example_path(name).read_bytes()).hexdigest() == checksum
    return EXAMPLES[name].outcome if is_ours else None


def resolve(name: str) -> str | Path:
    """A file as a command names it."""
    return example_path(name.removeprefix(EXAMPLE_PREFIX)) if name.startswith(EXAMPLE_PREFIX) else name
