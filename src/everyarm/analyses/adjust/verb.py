"""`adjust`: comparisons between studies whose patients differ."""

from typing import Any

from everyarm.analyses.adjust.result import Adjustment
from everyarm.analyses.adjust.spec import AdjustSpec
from everyarm.core.progress import Callback, watching
from everyarm.core.spec import checked, options_of, with_keywords
from everyarm.data.populations import Studies
from everyarm.readers.populations.spec import TimesInput
from everyarm.readers.sources import Source


@with_keywords(options_of(AdjustSpec).values())
def adjust(
    patients: Source,
    arms: Source | None = None,
    times: TimesInput | None = None,
    *,
    progress: Callback | None = None,
    **options: Any,
) -> Adjustment:
    """Compare your treatment with published ones, allowing for how the patients differ. See docs/populations.md.

    Args:
        patients: A file or table with a row for each of your patients: study, treatment, covariates and outcome.
        arms: One with a row for each published arm or study: its results, and summaries such as age_mean and age_sd.
            ML-NMR needs none if every study has patients.
        times: For a time to an event, the published arms' reconstructed patients or digitised curves.
        progress: A function to call with the `Progress` of long work. It cancels the work by raising an exception.
        **options

    Returns:
        An `Adjustment`, whose effects are marginal and for the target's population.

    Example:
        >>> fit = ea.adjust("example:simulated-patients", "example:simulated-summaries", method="stc")
        >>> fit.effects()["versus"][0]
        'Standard care'
    """
    spec = AdjustSpec(**checked(options, options_of(AdjustSpec)))
    with watching(progress):
        return fit_adjustment(studies_for(spec, patients, arms, times), spec)


def studies_for(spec: AdjustSpec, patients: Source, arms: Source | None, times: TimesInput | None) -> Studies:
    from everyarm.readers.populations.reading import read_studies

    is_pair = spec.method != "ml-nmr"
    only = spec.target if is_pair else None
    return read_studies(patients, arms, times, spec, only=only, index_study=spec.index_study, needs_summaries=is_pair)


def fit_adjustment(studies: Studies, spec: AdjustSpec) -> Adjustment:
    if spec.method == "ml-nmr":
        from everyarm.analyses.adjust.network.fitting import fit_network

        return fit_network(studies, spec)
    from everyarm.analyses.adjust.pair.fitting import fit_pair

    return fit_pair(studies, spec)
