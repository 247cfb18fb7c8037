"""A whole result as one file: a zip of `result.json` and of the arrays that it names, each in numpy's .npy format.

In the JSON, a list is a tuple, and every object says its "type". No pickle is written or read, and a file can name no
type but those below. Their names and fields are the format: to change one, raise ARCHIVE_FORMAT and migrate the old.
A new type, or a new field with a default, needs neither.
"""

import io
import json
import math
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np

from everyarm.analyses.adjust.network.result import NetworkAdjustment
from everyarm.analyses.adjust.pair.fit import MatchedComparison, SimulatedComparison, Weights
from everyarm.analyses.adjust.result import Adjustment
from everyarm.analyses.bayes.fit import BayesianFit
from everyarm.analyses.bayes.hazards.fit import HazardsFit
from everyarm.analyses.bayes.spec import BayesSpec
from everyarm.analyses.borrow.compared import MethodsCompared
from everyarm.analyses.borrow.paper.fit import PaperFit
from everyarm.analyses.borrow.prediction.fit import PredictionFit
from everyarm.analyses.borrow.spec import OneMethodSpec
from everyarm.analyses.extrapolate.arms import FittedArm, Observed
from everyarm.analyses.extrapolate.result import Extrapolation
from everyarm.analyses.extrapolate.spec import ExtrapolationSpec
from everyarm.analyses.historical.mixture import Mixture
from everyarm.analyses.historical.result import HistoricalPrior
from everyarm.analyses.nma.fit import FrequentistFit
from everyarm.analyses.nma.spec import NmaSpec
from everyarm.analyses.reconstruct.arm import ReconstructedArm
from everyarm.analyses.reconstruct.result import Reconstruction
from everyarm.analyses.tipping.finding import Finding
from everyarm.analyses.tipping.points import TippingPoints
from everyarm.core.errors import InputError
from everyarm.core.files import require_format
from everyarm.core.limits import require_within
from everyarm.core.notes import Note, note_details, note_from
from everyarm.core.summaries import Summary
from everyarm.core.tables import Table
from everyarm.core.version import __version__
from everyarm.data.dataset import Data, Origin
from everyarm.data.life_table import LifeTable, Mortality
from everyarm.data.patients import Patients
from everyarm.data.provenance import Provenance
from everyarm.engines.parametric.fitting import CurveFit
from everyarm.engines.sampler.posterior import Deviance
from everyarm.families.measures import Measure
from everyarm.results.absolute import Baseline
from everyarm.results.cut_points import Anchor, CutPoints
from everyarm.results.effects import Comparisons, Effects
from everyarm.results.estimand import Estimand, KnownBias
from everyarm.results.over_tau import OverTau
from everyarm.results.result import Result, primed
from everyarm.results.survival_curves import SurvivalCurves
from everyarm.results.uncertainty import Gaussian, Sampled, Widening
from everyarm.simulation.result import Simulated
from everyarm.storage.recorded_fit import STORED_MEASURES, RecordedFit
from everyarm.storage.refusals import MALFORMED, damaged, not_a_result
from everyarm.terms.baseline_arms import Scope
from everyarm.terms.time_shapes import Clock, TimeShape

ARCHIVE_FORMAT = 1
INDEX = "result.json"
STORED: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(Data, Origin, Patients, Provenance, Scope, Table, Summary, Deviance, Finding),
        *(Estimand, KnownBias, Comparisons, Effects, Gaussian, OverTau, Sampled, Widening, Baseline, Anchor, CutPoints),
        *(NmaSpec, BayesSpec, OneMethodSpec),
        *(FrequentistFit, BayesianFit, PaperFit, PredictionFit, RecordedFit, MethodsCompared, TippingPoints, Simulated),
        *(HistoricalPrior, Mixture, Reconstruction, ReconstructedArm),
        *(Extrapolation, ExtrapolationSpec, FittedArm, Observed, CurveFit, LifeTable, Mortality),
        *(Adjustment, NetworkAdjustment, MatchedComparison, SimulatedComparison, Weights),
        *(HazardsFit, SurvivalCurves, TimeShape, Clock),
    )
}
FORMER_NAMES = {"BorrowingFit": "PaperFit"}


class _Encoder:
    def __init__(self, *, with_patients: bool) -> None:
        self.with_patients = with_patients
        self.arrays: dict[int, tuple[str, np.ndarray]] = {}  # by identity, since fits share their data

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, Note):
            return {"type": "note", **note_details([value])[0]}
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "number", "value": repr(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Measure):
            return {"type": "measure", "name": value.name, **({"horizon": value.horizon} if value.horizon else {})}
        if isinstance(value, Patients) and not (self.with_patients or value.is_reconstructed):
            return None
        if isinstance(value, Weights) and not self.with_patients:
            return None
        if STORED.get(type(value).__name__) is type(value):
            return self._object(value)
        if isinstance(value, Mapping):
            return {"type": "mapping", "items": self._each(value)}
        if isinstance(value, tuple):
            return [self.encode(item) for item in value]
        if isinstance(value, list):
            return {"type": "list", "items": [self.encode(item) for item in value]}
        if isinstance(value, np.ndarray):
            return self._array(value)
        raise TypeError(f"a {type(value).__name__} cannot be saved")

    def _each(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.encode(item) for name, item in values.items()}

    def _object(self, value: Any) -> dict[str, Any]:
        names = [part.name for part in fields(value)] if is_dataclass(value) else value._fields
        encoded = {"type": type(value).__name__, "fields": self._each({name: getattr(value, name) for name in names})}
        if isinstance(value, Result):
            encoded["kept"] = self._each({name: getattr(value, name) for name in value.KEPT})
        return encoded

    def _array(self, array: np.ndarray) -> dict[str, Any]:
        if array.dtype == object:  # labels, which .npy would pickle
            return {"type": "labels", "items": [self.encode(item) for item in array.tolist()]}
        name, _ = self.arrays.setdefault(id(array), (f"arrays/{len(self.arrays) + 1}.npy", array))
        return {"type": "array", "file": name}


def as_archive(result: Result, *, with_patients: bool = False) -> bytes:
    """The same result always gives the same bytes."""
    encoder, buffer = _Encoder(with_patients=with_patients), io.BytesIO()
    index = {"format": ARCHIVE_FORMAT, "version": __version__, "result": encoder.encode(result)}
    with ZipFile(buffer, "w") as archive:
        archive.writestr(ZipInfo(INDEX), json.dumps(index, allow_nan=False), ZIP_DEFLATED)
        for name, array in encoder.arrays.values():
            content = io.BytesIO()
            np.save(content, array, allow_pickle=False)
            archive.writestr(ZipInfo(name), content.getvalue(), ZIP_STORED)  # draws hardly compress
    return buffer.getvalue()


class _Decoder:
    def __init__(self, archive: ZipFile) -> None:
        self.array = cache(lambda name: np.load(io.BytesIO(archive.read(name)), allow_pickle=False))

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(self.decode, value))
        if not isinstance(value, dict):
            return value
        match value["type"]:
            case "note":
                return note_from(value)
            case "number":
                return float(value["value"])
            case "measure":
                return STORED_MEASURES[value["name"]].up_to(value.get("horizon"))
            case "mapping":
                return self._each(value["items"])
            case "list":
                return list(self.decode(value["items"]))
            case "labels":
                return np.array(self.decode(value["items"]), dtype=object)
            case "array":
                return self.array(value["file"])
        made = STORED[FORMER_NAMES.get(value["type"]) or value["type"]](**self._each(value["fields"]))
        if isinstance(made, Result):
            primed(made, **{name: kept for name, kept in self._each(value["kept"]).items() if name in made.KEPT})
        return made

    def _each(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.decode(item) for name, item in values.items()}


def from_archive(path: Path) -> Result:
    try:
        with ZipFile(path) as archive:
            if INDEX not in archive.namelist():
                raise not_a_result(path)
            require_within(
                "bytes in a saved result", sum(one.file_size for one in archive.infolist()), "Check the file."
            )
            index = json.loads(archive.read(INDEX))
            require_format(path, index["format"], ARCHIVE_FORMAT)
            result = _Decoder(archive).decode(index["result"])
    except InputError:
        raise
    except (*MALFORMED, BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError) as error:
        raise damaged(path) from error
    if not isinstance(result, Result):
        raise damaged(path)
    return result
