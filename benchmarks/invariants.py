"""What must hold of any result, whatever its data. Each function yields what does not."""

import json

import numpy as np
import pandas as pd

import everyarm as ea

PARTS = ["estimate", "lower", "upper"]
SLACK = 1e-9


def frames_of(result):
    """Its main tables. Ratios are on the log scale."""
    if isinstance(result, ea.HistoricalPrior):
        return {"summary": result.summary()}
    if isinstance(result, ea.Reconstruction):
        return {"patients": result.patients()}
    if isinstance(result, ea.Extrapolation):
        names = ["rmst"]
    elif isinstance(result, ea.Adjustment):
        names = [name for name in ("effects", "parts", "risks", "steps", "parameters") if name in result.tables]
    else:
        names = ["effects", *(["risks"] if result.scope else []), *result.structure_tables]
        names += [name for name in result.further_tables if name != "medians"]  # which need not be reached
    return {name: pd.DataFrame(result.table(name).records()) for name in names}


def of_intervals(name, frame):
    if not set(PARTS) <= set(frame):
        return
    marked = frame.get("not_estimable", pd.Series(False, frame.index)).eq(True)
    estimate, lower, upper = frame.loc[~marked, PARTS].to_numpy(float).T
    if not np.isfinite([estimate, lower, upper]).all():
        yield f"NaN in {name}"
    elif (np.maximum(lower - estimate, estimate - upper) > SLACK * (1 + np.abs(estimate))).any():
        yield f"an estimate outside its interval in {name}"


def of_falling_shares(name, frame):
    """Survival over time, or the response at ever harder thresholds."""
    if not frame.estimate.dropna().between(0, 1).all():
        yield f"a share beyond 0 or 1 in {name}"
    if (frame.groupby([one for one in ("study", "treatment") if one in frame]).estimate.diff() > SLACK).any():
        yield f"a share that rises in {name}"


def of_table(name, frame):
    yield from of_intervals(name, frame)
    if name == "survival" or (name == "risks" and "threshold" in frame):
        yield from of_falling_shares(name, frame)
    if name == "thresholds" and ((frame.shift_down > 0) | (frame.shift_up < 0)).any():
        yield "a threshold on the wrong side"
    if name == "certainty" and frame.certainty.isna().any():
        yield "a comparison with no rating"
    if name == "design" and not frame.drop(columns="control").stack().dropna().between(0, 1 + SLACK).all():
        yield "a chance beyond 0 or 1 in design"


def of_own_kind(result):
    codes = {note.code for note in result.notes}
    if isinstance(result, ea.Reconstruction):
        for name, miss in result.misses()[["at_risk_miss", "events_miss"]].abs().max().items():
            if miss > 0 and f"{name}ed" not in codes:
                yield f"{name} without a note"
    if isinstance(result, ea.HistoricalPrior):
        wanted, found = result.mixture.conjugate.scale.forward(result.summary()[PARTS].to_numpy()[1:3])
        if np.abs(found - wanted).max() > 0.1 * (wanted[2] - wanted[1]) and "mixture_inexact" not in codes:
            yield "a mixture unlike its prediction"
    if isinstance(result, ea.Adjustment) and result.model["method"] == "maic":
        matched = result.balance().query("role == 'matched'")
        if not np.allclose(matched.after, matched.target, rtol=1e-5, atol=1e-5):
            yield "weights that do not match"


def of_storing(result, folder):
    document = result.to_dict()
    result.save(folder / "result.everyarm")
    if (loaded := ea.load(folder / "result.everyarm")).to_dict() != document:
        yield "a saved result that differs"
    (folder / "result.json").write_text(json.dumps(document, allow_nan=False))
    repr(loaded), repr(ea.load(folder / "result.json"))


def of_result(result, asks, folder):
    repr(result)
    frames = frames_of(result)
    for name, options in asks.items():
        try:
            frames[name] = getattr(result, name)(**options)
        except ea.InputError:
            continue
    for name, frame in frames.items():
        yield from of_table(name, frame) if len(frame) else ()
    yield from of_own_kind(result)
    yield from of_storing(result, folder)


def disagreement(result, other):
    """The largest gap between two results' estimates or limits, in quarters of the interval's length."""
    ours, theirs = (next(iter(frames_of(one).values())) for one in (result, other))
    labels = [name for name in ("study", "treatment", "quantity") if name in ours]
    ours, theirs = (frame.sort_values(labels)[PARTS].to_numpy(float) for frame in (ours, theirs))
    return np.nanmax(np.abs(ours - theirs) / (ours[:, 2:] - ours[:, 1:2]) * 4, initial=0)
