"""The one form that every input takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from everyarm.core.arrays import Array, Flags, Floats, Ints, by_size, pairs_within, totals
from everyarm.core.graph import strong_components
from everyarm.core.hooks import above
from everyarm.core.kinds import Place
from everyarm.core.notes import Note, Notes
from everyarm.core.plot_spec import with_plot_keywords
from everyarm.data.patients import Patients

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from everyarm.data.provenance import Provenance

CONTRAST_KIND = "contrast"  # of a study that gives only the differences between its arms


@dataclass(frozen=True)
class Origin:
    """How one source was read."""

    name: str
    layout: str
    roles: dict[str, str]  # by header
    sheet: str | None
    encoding: str | None
    sha256: str | None
    outcome: str | None = None  # what the source calls the one that was read


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Data:
    """Validated studies, as `read` makes them. Every array has an element for each arm; a study's arms are adjacent.

    Args:
        studies: Their names.
        treatments: Their names, in natural order.
        study: Each arm's position in `studies`.
        treatment: Each arm's position in `treatments`.
        kind: The name of each arm's family of outcomes, such as "binary".
        randomised: False for single-arm studies, and for comparative studies marked as not randomised.
        values: Each family's columns, and `follow_up`, with NaN where an arm has none. `data["n"]` gives one.
        covariates: The other columns, as text, which is empty where it is missing.
        ratings: The covariates that rate each study's risk of bias or indirectness.
        covariances: By name, for studies that give the contrasts of more than two arms.
        measure: As the input states it: what contrasts measure, or else the default for arms.
        notes: What was assumed or left out, and what looks wrong.
        origins: How each source was read.
        patients: For times to an event, each arm's. It is None for another kind of arm, or if they were not saved.
        adjusted: The provenance of each study that `adjust` brought to another's population.

    Returns:
        A value that cannot be changed, and that every analysis takes.

    Example:
        >>> data = ea.example("spondylitis")
        >>> data.treatments
        ('Placebo', 'Secukinumab')
        >>> int(data["n"].sum())
        542
    """

    studies: tuple[str, ...]
    treatments: tuple[str, ...]
    study: Ints
    treatment: Ints
    kind: Array
    randomised: Flags
    values: Mapping[str, Floats]
    covariates: Mapping[str, Array] = field(default_factory=dict)
    ratings: tuple[str, ...] = ()
    # Only differences between a contrast study's estimates mean anything. Two arms share the contrast's variance
    # equally in `se`; a study with more has here a matrix that gives each difference its variance.
    covariances: Mapping[str, Floats] = field(default_factory=dict)
    measure: str | None = None
    notes: Notes = ()
    origins: tuple[Origin, ...] = ()
    patients: tuple[Patients | None, ...] = ()
    adjusted: "tuple[Provenance, ...]" = ()

    def __post_init__(self) -> None:
        mappings = {name: dict(getattr(self, name)) for name in ("values", "covariates", "covariances")}
        for name, mapping in mappings.items():
            object.__setattr__(self, name, MappingProxyType(mapping))
        held = [array for mapping in mappings.values() for array in mapping.values()]
        for array in self.study, self.treatment, self.kind, self.randomised, *held:
            array.setflags(write=False)

    def __getstate__(self) -> dict[str, Any]:
        return {name: dict(value) if isinstance(value, Mapping) else value for name, value in vars(self).items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __repr__(self) -> str:
        return f"<Data: {len(self.studies)} studies, {len(self.study)} arms, {len(self.treatments)} treatments>"

    def __getitem__(self, value: str) -> Floats:
        return self.values[value]

    def to_dict(self) -> dict[str, Any]:
        """What was read and what it holds, as `everyarm check --json` prints it.

        Returns:
            Plain values that JSON can hold.

        Example:
            >>> ea.example("antiplatelet").to_dict()["studies"]
            31
        """
        return above("overview")(self)

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write the canonical layout to a new file.

        Args:
            path: The file. Studies of several kinds get one for each, as in trials-binary.csv.

        Returns:
            Nothing.

        Example:
            >>> ea.example("spondylitis").to_csv("arms.csv")
            >>> ea.read("arms.csv")
            <Data: 9 studies, 10 arms, 2 treatments>
        """
        above("data_csv")(self, Path(Place().read("path", path)))

    @with_plot_keywords
    def plot_network(self, rob: bool = True, **options: Any) -> "Figure":
        """The treatments, and the comparisons that the studies make.

        Args:
            rob: Colour each line by its trials' risk of bias, where the data rate it.
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.example("antiplatelet").plot_network().savefig("network.png")
        """
        return above("plots")("network", self, rob, **options)

    @with_plot_keywords
    def plot_traffic_lights(self, **options: Any) -> "Figure":
        """Each study's risk of bias, in each domain and overall.

        Args:
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.example("diabetes").plot_traffic_lights().savefig("lights.png")
        """
        return above("plots")("traffic lights", self, **options)

    @with_plot_keywords
    def plot_bias_summary(self, **options: Any) -> "Figure":
        """The share of the studies at each risk of bias, in each domain and overall.

        Args:
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.example("diabetes").plot_bias_summary().savefig("bias.png")
        """
        return above("plots")("bias summary", self, **options)

    @with_plot_keywords
    def plot_arms(self, **options: Any) -> "Figure":
        """Each arm's own result, with trials and single-arm studies told apart.

        Args:
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.example("spondylitis").plot_arms().savefig("arms.png")
        """
        return above("plots")("arms", self, **options)

    @with_plot_keywords
    def plot_survival(self, studies: Sequence[str] = (), **options: Any) -> "Figure":
        """For patients' times: each study's Kaplan-Meier curves, with the numbers at risk.

        Args:
            studies: Those to draw. By default all, or the 24 largest.
            **options

        Returns:
            A matplotlib figure.

        Example:
            >>> ea.example("simulated-survival").plot_survival().savefig("kaplan-meier.png")
        """
        return above("plots")("kaplan-meier", self, studies, **options)

    @with_plot_keywords
    def plot_cumulative_hazards(self, studies: Sequence[str] = (), **options: Any) -> "Figure":
        """For patients' times: cumulative hazards on log axes, which are parallel if the hazards are proportional.

        Args:
            studies: Those to draw. By default all, or the 24 largest.
            **options

        Returns:
            A matplotlib figure, with each study's test of proportional hazards.

        Example:
            >>> ea.example("simulated-survival").plot_cumulative_hazards().savefig("cumulative-hazards.png")
        """
        return above("plots")("cumulative hazards", self, studies, **options)

    @cached_property
    def kinds(self) -> frozenset[str]:
        """The names of the families that its studies belong to."""
        changes = np.flatnonzero(self.kind[1:] != self.kind[:-1]) + 1
        return frozenset([*self.kind[:1].tolist(), *self.kind[changes].tolist()])

    @property
    def has_contrasts(self) -> bool:
        """Whether any study gives only the differences between its arms."""
        return CONTRAST_KIND in self.kinds

    @cached_property
    def sizes(self) -> Ints:
        """The number of arms in each study."""
        return np.bincount(self.study, minlength=len(self.studies))

    @cached_property
    def first_arm(self) -> Ints:
        """The position of each study's first arm."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def is_repeat(self) -> Flags:
        """True for an arm whose study has the same treatment in an earlier arm, as `keep_apart` allows."""
        return np.r_[False, (np.diff(self.study) == 0) & (np.diff(self.treatment) == 0)][: len(self.study)]

    @cached_property
    def arm_pairs(self) -> tuple[Ints, Ints]:
        """Each pair of arms that compare two treatments in a study, once. The first has the later treatment."""
        first, second = pairs_within(self.study)
        is_wanted = self.treatment[first] > self.treatment[second]
        return first[is_wanted], second[is_wanted]

    @cached_property
    def direct(self) -> tuple[Ints, Ints, Ints]:
        """The direct comparisons as their later and earlier treatments, and which of them each of `arm_pairs` is."""
        first, second = self.arm_pairs
        of_pair = self.treatment[second] * len(self.treatments) + self.treatment[first]
        codes, which = np.unique(of_pair, return_inverse=True)
        earlier, later = np.divmod(codes, len(self.treatments))
        return later, earlier, which

    @cached_property
    def direct_studies(self) -> Ints:
        """The number of studies that make each of the `direct` comparisons."""
        first, second = self.arm_pairs
        return np.bincount(self.direct[2][~self.is_repeat[first] & ~self.is_repeat[second]])

    @cached_property
    def trials(self) -> Floats:
        """The number of randomised studies of each treatment."""
        return self.treatment_total(self.randomised & ~self.is_repeat)

    @cached_property
    def designs(self) -> tuple[tuple[int, ...], ...]:
        """The treatments of each study, in order."""
        treatments, sizes = self.treatment[~self.is_repeat].tolist(), np.bincount(self.study[~self.is_repeat])
        return tuple(tuple(treatments[end - k : end]) for end, k in zip(sizes.cumsum().tolist(), sizes.tolist()))

    @cached_property
    def group(self) -> Ints:
        """For each treatment, a label that it shares with those that randomised trials link it to."""
        first, second = self.arm_pairs
        first, second = self.treatment[first[self.randomised[first]]], self.treatment[second[self.randomised[first]]]
        return strong_components(len(self.treatments), np.r_[first, second], np.r_[second, first])

    @property
    def groups(self) -> list[list[str]]:
        """The connected groups of treatments."""
        return [self.treatment_names(np.flatnonzero(self.group == label)) for label in np.unique(self.group)]

    def by_size(self) -> Iterator[Ints]:
        """The arms, grouped by the size of their studies.

        Returns:
            For each size, from the smallest, the positions of the arms of all such studies as a (studies, arms) array.

        Example:
            >>> [arms.shape for arms in ea.example("spondylitis").by_size()]
            [(8, 1), (1, 2)]
        """
        return by_size(self.sizes)

    def study_total(self, of_arm: Array) -> Floats:
        """Add up a value within each study.

        Args:
            of_arm: A number or a flag for each arm.

        Returns:
            For each arm, the total over its study.

        Example:
            >>> data = ea.example("spondylitis")
            >>> data.study_total(data["n"])[data.randomised].tolist()
            [29.0, 29.0]
        """
        return totals(self.study, of_arm, len(self.studies))[self.study]

    def treatment_total(self, of_arm: Array) -> Floats:
        """Add up a value within each treatment.

        Args:
            of_arm: A number or a flag for each arm.

        Returns:
            A total for each of `treatments`.

        Example:
            >>> data = ea.example("spondylitis")
            >>> data.treatment_total(data["n"]).tolist()
            [519.0, 23.0]
        """
        return totals(self.treatment, of_arm, len(self.treatments))

    def study_names(self, arms: Array) -> list[str]:
        """The studies to which some arms belong.

        Args:
            arms: A flag for each arm, or the positions of some.

        Returns:
            Their names, each once, in the order of `studies`.

        Example:
            >>> data = ea.example("spondylitis")
            >>> len(data.study_names(~data.randomised))
            8
        """
        return [self.studies[study] for study in sorted(set(self.study[arms].ravel().tolist()))]

    def treatment_names(self, treatments: Ints) -> list[str]:
        """The names of some treatments.

        Args:
            treatments: Their positions in `treatments`.

        Returns:
            A name for each.

        Example:
            >>> data = ea.example("spondylitis")
            >>> data.treatment_names(data.treatment[data.randomised])
            ['Placebo', 'Secukinumab']
        """
        return [self.treatments[treatment] for treatment in treatments]

    def noting(self, *notes: Note) -> "Data":
        """Add notes, which every fit of the data will then carry.

        Args:
            notes: Each is a `Note`.

        Returns:
            The same data, with these after their own notes.

        Example:
            >>> from everyarm.core.notes import Note
            >>> ea.example("spondylitis").noting(Note("checked", "The counts were checked.")).notes[-1]
            'The counts were checked.'
        """
        if not notes:
            return self
        noted = object.__new__(Data)
        vars(noted).update(vars(self), notes=self.notes + notes)  # with all that has been worked out from the arms
        return noted

    def keep(self, arms: Flags, *notes: Note) -> "Data":
        """Keep some arms, with no checks. `read` with `where` or `exclude` also sets aside a trial left with one arm.

        Args:
            arms: A flag for each arm.
            notes: To add, saying why.

        Returns:
            These arms alone, less the studies and treatments that are left with none.

        Example:
            >>> data = ea.example("spondylitis")
            >>> data.keep(data.randomised)
            <Data: 1 studies, 2 arms, 2 treatments>
        """
        if arms.all():
            return self.noting(*notes)
        studies, study = np.unique(self.study[arms], return_inverse=True)
        treatments, treatment = np.unique(self.treatment[arms], return_inverse=True)
        names, covariances = tuple(self.studies[index] for index in studies), {}
        for index in studies if self.covariances else ():
            if (matrix := self.covariances.get(self.studies[index])) is not None:
                kept = arms[self.first_arm[index] : self.first_arm[index] + self.sizes[index]]
                covariances[self.studies[index]] = matrix[np.ix_(kept, kept)]
        return replace(
            self,
            studies=names,
            treatments=tuple(self.treatment_names(treatments)),
            study=study,
            treatment=treatment,
            kind=self.kind[arms],
            randomised=self.randomised[arms],
            values={name: column[arms] for name, column in self.values.items()},
            covariates={name: column[arms] for name, column in self.covariates.items()},
            covariances=covariances,
            notes=self.notes + notes,
            patients=tuple(compress(self.patients, arms)),
            adjusted=tuple(one for one in self.adjusted if one.study in names),
        )
