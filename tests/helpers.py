"""Simulated data, and comparisons that allow for Monte Carlo error."""

import io
import shutil
import subprocess
import sys
from contextlib import chdir, nullcontext, redirect_stderr, redirect_stdout
from functools import cache
from unittest.mock import patch
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from PIL import Image
from scipy import stats
from scipy.special import expit, logit, ndtri

import everyarm as ea
from everyarm.cli import main
from everyarm.plots.rendering import rendered
from everyarm.readers.bundled import example_path

PLAIN = {"likelihood": "normal", "interval": "wald"}
AWKWARD_LABELS = {"A": "Placebo", "B": "<script>alert(1)</script>", "C": "=SUM(A1)", "D": "$x$ a/b \\"}
DESIGNS = ("AB", "AB", "AC", "AC", "BC", "ABC", "AD", "BD", "ABCD", "CD")


def table(text):
    """A DataFrame of text cells, from lines of CSV."""
    lines = "\n".join(line.strip() for line in text.strip().splitlines())
    return pd.read_csv(io.StringIO(lines), dtype=str, skipinitialspace=True, keep_default_na=False)


def read(text, **options):
    return ea.read(table(text), **options)


def refused(work, *args, **options):
    """The message with which the work is refused."""
    with pytest.raises(ea.InputError) as caught:
        work(*args, **options)
    return str(caught.value)


def choices(work, *args, **options):
    """The options that the refusal offers."""
    with pytest.raises(ea.InputError) as caught:
        work(*args, **options)
    return caught.value.choices


def arms_of(data, *columns):
    """By study and treatment."""
    names = [(data.studies[study], data.treatments[arm]) for study, arm in zip(data.study, data.treatment)]
    return dict(zip(names, zip(*(data[column].tolist() for column in columns))))


def note_of(data, code):
    [note] = [note for note in data.notes if note.code == code]
    return note


def example_frame(name):
    return pd.read_csv(example_path(name))


def holds(secret, content):
    """A number, as text or as a float, even within a zip."""
    if content.startswith(b"PK"):
        with ZipFile(io.BytesIO(content)) as archive:
            return any(holds(secret, archive.read(name)) for name in archive.namelist())
    return str(secret).encode() in content or np.float64(secret).tobytes() in content


def copy_folder(source, target):
    """Not by copy2, which calls a function of Windows that Wine lacks."""
    return shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"), copy_function=shutil.copy)


def files_holding(secret, folder):
    return [path.name for path in folder.rglob("*") if path.is_file() and holds(secret, path.read_bytes())]


def simulated(seed=0, designs=DESIGNS, kind="binary", n=120, risk=0.3, tau=0.3):
    """Simulated studies, one for each design. A design of one letter is a single-arm study."""
    rng = np.random.default_rng(seed)
    arms = pd.DataFrame([(f"S{i}", t) for i, d in enumerate(designs) for t in d], columns=["study", "treatment"])
    study, effect = pd.factorize(arms.study)[0], np.array([-0.3 * (ord(t) - 65) for t in arms.treatment])
    eta = rng.normal(0, 0.4, len(designs))[study] + effect + rng.normal(0, tau / 2**0.5, len(arms))
    size = rng.integers(n // 2, n + n // 2, len(arms))
    if kind == "binary":
        return arms.assign(events=rng.binomial(size, expit(logit(risk) + eta)), n=size)
    if kind == "count":
        return arms.assign(events=rng.poisson(size * risk * np.exp(eta)), exposure=size * 1.5)
    mean, sd = 10 + eta + rng.normal(0, 2 / np.sqrt(size)), rng.uniform(1.8, 2.2, len(arms))
    return (
        arms.assign(mean=mean, sd=sd, n=size) if kind == "continuous" else arms.assign(estimate=mean, se=sd / size**0.5)
    )


def graded(arms, eta, cuts, rng, chance=expit, n=100):
    """These arms with simulated cumulative counts, in the columns ACR20, ACR50 and so on."""
    chances = chance(np.asarray(eta)[:, None] - np.asarray(cuts))
    counts = rng.multinomial(n, -np.diff(chances, prepend=1, append=0))[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return arms.assign(n=n, **dict(zip(["ACR20", "ACR50", "ACR70", "ACR90"], 1.0 * counts.T)))


def simulated_ordered(seed=0, designs=DESIGNS, cuts=(0, 1, 2), tau=0.3, **options):
    """Each treatment after A adds 0.4 to the log odds of reaching any threshold."""
    rng, arms = np.random.default_rng(seed), simulated(designs=designs)[["study", "treatment"]]
    eta = rng.normal(-0.3, 0.4, len(designs))[pd.factorize(arms.study)[0]] + rng.normal(0, tau / 2**0.5, len(arms))
    return graded(arms, eta + [0.4 * (ord(name) - 65) for name in arms.treatment], cuts, rng, **options)


def trials(*rows, **columns):
    """Simulated two-arm trials, each as its drug, placebo's events and n, and the drug's. Columns are by trial."""
    arms = [(f"T{at}", *arm) for at, (drug, c, m, a, n) in enumerate(rows) for arm in (("Placebo", c, m), (drug, a, n))]
    frame = pd.DataFrame(arms, columns=["study", "treatment", "events", "n"])
    return frame.assign(**{name: np.repeat(values, 2) for name, values in columns.items()})


def contrasts(*rows):
    """Simulated trials, each as its two treatments, their difference and its standard error."""
    frame = pd.DataFrame(rows, columns=["treatment1", "treatment2", "MD", "se"])
    return frame.assign(study=[f"T{at}" for at in range(len(rows))])


def as_contrasts(arms):
    """Every pair of arms that have an `estimate` and an `se`."""
    pairs = arms.merge(arms, on="study", suffixes=("1", "2")).query("treatment1 > treatment2")
    pairs = pairs.assign(effect=pairs.estimate1 - pairs.estimate2, se=np.hypot(pairs.se1, pairs.se2))
    return pairs[["study", "treatment1", "treatment2", "effect", "se"]]


def effects_of(fit):
    """On the scale of the analysis, by treatment."""
    return pd.DataFrame(fit.to_dict()["effects"]).set_index("treatment")


def league_of(fit):
    return pd.DataFrame(fit.table("league").records()).set_index(["treatment", "versus"]).sort_index()


def assert_follows(draws, cdf):
    """The draws' 2.5%, 50% and 97.5% points are those of the distribution, within 4.5 batch-mean errors."""
    draws = np.ravel(draws)
    for share in 0.025, 0.5, 0.975:
        point = np.quantile(draws, share)
        batches = [batch.mean() for batch in np.array_split(draws < point, 40)]
        error = min(np.std(batches, ddof=1) / 40**0.5, (share * (1 - share) / 1000) ** 0.5)
        assert cdf(point) == pytest.approx(share, abs=4.5 * error + 0.001)


def grid_cdf(points, density):
    """From a density on an even grid."""
    cumulative = (np.cumsum(density) - density / 2) / density.sum()
    return lambda x: np.interp(x, points, cumulative)


def assert_uniform(shares):
    """Simulation-based calibration (Talts et al. 2018): the share of the posterior below the truth is uniform.

    Kolmogorov's test sees a shifted posterior, but hardly its tails. Those are in the shares' normal scores, whose
    squares sum to a χ²: more if the posterior is too narrow, and less if it is too wide.
    """
    for name, column in pd.DataFrame(shares).items():
        assert stats.kstest(column, "uniform").pvalue > 0.001, name
        scores = ndtri(np.clip(column, 0.001, 0.999))  # a few thousand draws say nothing finer
        least, most = stats.chi2(len(column)).interval(0.999)
        assert (scores**2).sum() < most, f"{name}: the posterior is too narrow"
        assert (scores**2).sum() > least, f"{name}: the posterior is too wide"


def command(*arguments, **options):
    line = [sys.executable, "-m", "everyarm", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, encoding="utf-8", check=False, **options)


def command_here(*arguments, cwd="."):
    """As `command`, but in this process, which saves a second or two where a fresh one is not the point."""
    line, out, err = ["everyarm", *map(str, arguments)], io.StringIO(), io.StringIO()
    with (
        patch("sys.argv", line),
        patch("everyarm.reports.second_process.with_second_process", nullcontext),
        chdir(cwd),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return subprocess.CompletedProcess(line, ended.value.code or 0, out.getvalue(), err.getvalue())


@cache
def varied_fit(name):
    """Fits that between them have every part that a fit can hold. The data are simulated."""
    arms = simulated(3, [*DESIGNS, "A", "A", "B", "E"]).replace({"treatment": {"A": "Placebo"}})
    arms["region"] = np.where(arms.study.str[1:].astype(int) % 2, "east", "west")
    arms["follow_up"] = np.where(arms.study == "S1", 14, 12)
    analysis, options = {
        "nma": (ea.nma, {"covariates": "region"}),
        "nma, exact": (ea.nma, {"likelihood": "conditional"}),
        "nma, random baseline": (ea.nma, {"baseline": "random"}),
        "bayes": (ea.bayes, {}),
        "bayes, derived": (ea.bayes, {"measure": "RR", "covariates": "region", "prior": "effect=normal(0, 0.5)"}),
        "borrow": (ea.borrow, {}),
        "borrow, adjusted": (ea.borrow, {"covariates": "region", "measure": "RD", "prior": "effect=normal(0, 0.2)"}),
        "borrow, two steps": (ea.borrow, {"method": "bglmm2"}),
    }[name]
    return analysis(arms, **options)


VARIED_FITS = [
    "nma",
    "nma, exact",
    "nma, random baseline",
    "bayes",
    "bayes, derived",
    "borrow",
    "borrow, adjusted",
    "borrow, two steps",
]


def blank(figure, kind):
    if kind == "svg":
        return b'<svg xmlns="http://www.w3.org/2000/svg"/>'
    Image.new("1", (1, 1)).save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def only_as_svg(figure, kind):
    return (blank if kind == "png" else rendered)(figure, kind)


def codes(fit):
    return [note.code for note in fit.notes]


def words_of(text):
    """Of a text in a figure, however it is wrapped."""
    return " ".join(text.get_text().split())


def points_of(figure):
    """The estimates that a forest plot marks, other than by diamonds."""
    markers = [one for one in figure.axes[0].collections if isinstance(one, PathCollection)]
    return np.concatenate([one.get_offsets()[:, 0].compressed() for one in markers])
