"""`extrapolate`, against closed forms and scipy.stats. The patients and the life tables are all simulated."""

import json
import pickle
import re
from functools import cache
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from helpers import choices, command_here, refused
from scipy import integrate, stats

import everyarm as ea
from everyarm.data.patients import Patients
from everyarm.engines.parametric.distribution import Tally
from everyarm.engines.parametric.fitting import FAMILIES, STANDARD, fit_curve
from everyarm.engines.parametric.splines import Spline
from everyarm.plots.rendering import rendered
from everyarm.readers.life_tables import read_life_table

UNTIL = 120
STEADY = pd.DataFrame({"age": range(50, 101), "mx_female": 0.9, "mx_male": 1.5})
FLOORED = {"life_table": STEADY, "age": 60.5, "women": 0.25, "time_unit": "months"}


def arm(treatment, scale, seed, study="Trial", n=150):
    rng = np.random.default_rng(seed)
    time, end = scale * rng.weibull(1.3, n), rng.uniform(10, 40, n)
    return pd.DataFrame({"study": study, "treatment": treatment, "time": np.minimum(time, end), "event": time <= end})


PLACEBO, DRUG = arm("Placebo", 20, 1), arm("Drug", 30, 2)
TRIAL = pd.concat([PLACEBO, DRUG])
RATES = {rows.treatment[0]: rows.event.sum() / rows.time.sum() for rows in (PLACEBO, DRUG)}


@cache
def curves():
    return ea.extrapolate(TRIAL, until=UNTIL)


def of(frame, treatment):
    return frame[frame.treatment == treatment]


def tally(time, event):
    return Tally.of(Patients.of(time, event))


def codes(result):
    return {note.code for note in result.notes}


def generalised_gamma(mu, log_sigma, q):
    power = q / np.exp(log_sigma)
    return stats.gengamma(q**-2, power, scale=np.exp(mu + np.log(q**2) / power))


IN_SCIPY = {
    "exponential": lambda rate: stats.expon(scale=np.exp(-rate)),
    "weibull": lambda shape, scale: stats.weibull_min(np.exp(shape), scale=np.exp(scale)),
    "gompertz": lambda shape, rate: stats.gompertz(np.exp(rate) / shape, scale=1 / shape),
    "lognormal": lambda mean, sd: stats.lognorm(np.exp(sd), scale=np.exp(mean)),
    "loglogistic": lambda shape, scale: stats.fisk(np.exp(shape), scale=np.exp(scale)),
    "gengamma": generalised_gamma,
}
SPREADSHEET = {
    "EXP": np.exp,
    "LN": np.log,
    "ABS": np.abs,
    "MAX": np.maximum,
    "IF": np.where,
    "NORMSDIST": stats.norm.cdf,
    "GAMMADIST": lambda x, shape, scale, _: stats.gamma.cdf(x, shape, scale=scale),
    "TRUE": True,
}


def by_formula(formula, names, values, time):
    return eval(formula.replace("^", "**").replace("=", "=="), {**SPREADSHEET, **dict(zip(names, values)), "t": time})


@pytest.mark.parametrize("family", FAMILIES)
def test_a_fit_is_the_maximum_of_an_independent_likelihood_and_has_its_curvature(family):
    """scipy.stats gives each standard family, and a spline's density is the slope of its spreadsheet formula."""
    fit = fit_curve(family, tally(PLACEBO.time, PLACEBO.event))
    events, censored = PLACEBO.time[PLACEBO.event].to_numpy(), PLACEBO.time[~PLACEBO.event].to_numpy()

    def loglik(shift):
        parameters = fit.estimate + fit.cholesky @ shift
        if family in IN_SCIPY:
            curve = IN_SCIPY[family](*parameters)
            return curve.logpdf(events).sum() + curve.logsf(censored).sum()
        nudged, at = (
            by_formula(fit.distribution.formula, fit.distribution.parameters, parameters, times)
            for times in (events + 1e-20j, censored)
        )
        return np.log(-nudged.imag / 1e-20).sum() + np.log(at).sum()

    axes = np.eye(len(fit.estimate))
    assert loglik(0 * axes[0]) == pytest.approx(fit.loglik, abs=1e-8)
    for direction in *axes, axes.sum(axis=0) / np.sqrt(len(axes)):
        falls = [fit.loglik - loglik(step * direction) for step in (-0.01, 0.01)]
        assert falls == pytest.approx([0.01**2 / 2] * 2, rel=0.03)


@pytest.mark.parametrize("q", [-3, -0.02, -0.004, 0.004, 0.5, 3])
def test_the_generalised_gamma_against_scipys_gamma(q):
    times, ours, parameters = np.array([0.3, 2, 15]), STANDARD["gengamma"], np.array([[1.0, 0, q]])
    u, gamma = np.exp(q * (np.log(times) - 1)) / q**2, stats.gamma(q**-2)
    log_survival, log_density = (
        gamma.logsf(u) if q > 0 else gamma.logcdf(u),
        gamma.logpdf(u) + np.log(abs(q) * u / times),
    )
    with np.errstate(all="ignore"):
        assert -ours.cumulative_hazard(parameters, times)[0] == pytest.approx(log_survival, rel=1e-7)
        assert ours.log_hazard(parameters, times)[0] == pytest.approx(log_density - log_survival)


@pytest.mark.parametrize("q", [-1e-9, 0, 1e-5])
def test_it_passes_through_the_log_normal(q):
    times, want = np.array([0.01, 2, 600]), stats.lognorm(1, scale=np.e)
    with np.errstate(all="ignore"):
        found = STANDARD["gengamma"].log_hazard(np.array([[1.0, 0, q]]), times)[0]
    assert found == pytest.approx(want.logpdf(times) - want.logsf(times), abs=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_awkward_arms_fit_alike_in_any_unit_or_say_why_not(seed):
    rng = np.random.default_rng(seed)
    time = rng.lognormal(0, 1, 6 if seed % 4 == 0 else 80)
    end = [9, 0.4, 6, 3][seed % 4] * rng.uniform(0.5, 1, len(time))
    if seed % 4 == 2:  # half are cured
        time[::2] = np.inf
    event, time = time <= end, np.minimum(time, end)
    if seed % 4 == 3:  # and heavy ties
        time = np.ceil(time * 2) / 2
    for family in FAMILIES:
        years, days = (fit_curve(family, tally(time * unit, event)) for unit in (1, 365))
        assert years.problem == days.problem != "no maximum of the likelihood was found"
        if not years.problem:
            assert years.loglik - days.loglik == pytest.approx(event.sum() * np.log(365), abs=1e-6)


@pytest.mark.parametrize(
    ("family", "time", "why"),
    [
        ("weibull", [3, 3, 3], "fewer distinct times"),
        ("rp1", [1, 1, 1, 1, 2, 3], "knots coincide"),
        ("gengamma", np.linspace(0.05, 1, 20) ** 0.3, "boundary"),
        ("rp2", np.r_[np.linspace(1, 1.1, 20), np.linspace(50, 55, 20)], "below zero"),
    ],
)
def test_why_a_family_cannot_be_used(family, time, why):
    assert why in fit_curve(family, tally(time, np.ones(len(time)))).problem


def test_a_spline_is_proper_just_when_its_survival_never_rises():
    spline, draws = Spline((-1.0, 0.2, 0.5, 2.0)), np.random.default_rng(3).normal([0, 1, 0, 0], 1, (300, 4))
    rises = np.diff(np.log(spline.cumulative_hazard(draws, np.exp(np.linspace(-2, 3, 2000))))).min(axis=1) > 0
    assert 30 < rises.sum() < 270
    assert (spline.is_proper(draws) == rises).all()


def test_the_exponential_in_closed_form():
    result, rate, events = curves().assuming(family="exponential"), RATES["Drug"], DRUG.event.sum()
    fit, loglik = of(result.fits(), "Drug").iloc[0], events * (np.log(rate) - 1)
    assert [fit.loglik, fit.aic, fit.bic] == pytest.approx([loglik, 2 - 2 * loglik, np.log(150) - 2 * loglik])
    rates = rate * np.exp(np.array([0, 1.96, -1.96]) / np.sqrt(events))
    for frame, want in (
        (result.medians(), np.log(2) / rates),
        (result.rmst(), -np.expm1(-rates * UNTIL) / rates),
        (result.survival(12), np.exp(-12 * rates)),
    ):
        found = of(frame, "Drug").iloc[0]
        assert found.estimate == pytest.approx(want[0], rel=1e-5)
        assert [found.lower, found.upper] == pytest.approx(want[1:], rel=0.02)
    beyond = (np.exp(-rate * DRUG.time.max()) - np.exp(-rate * UNTIL)) / -np.expm1(-rate * UNTIL)
    assert of(result.rmst(), "Drug").share_beyond.item() == pytest.approx(beyond, rel=1e-4)
    assert of(result.survival([12, 60]), "Drug").extrapolated.tolist() == [False, True]
    assert np.isinf(result.assuming(until=5).medians().estimate).all()


def test_a_studys_arms_share_the_family_of_lowest_aic_and_the_sentence_is_true():
    aic = curves().fits().groupby("family").aic.sum()
    assert set(curves().rmst().family) == {aic.idxmin()}
    means = curves().tails().set_index("treatment")[aic.index[aic <= aic.min() + 5]]
    widest = means.loc[(means.max(axis=1) - means.min(axis=1)).idxmax()]
    said = f"from {widest.min():.1f} ({widest.idxmin()}) to {widest.max():.1f} ({widest.idxmax()})"
    assert said in curves().conclusions[0]
    assert f'"{widest.name}"' in curves().conclusions[0]
    mixed = curves().assuming(family={"Trial": "rp1", "Drug": "gompertz"}).medians()
    assert dict(zip(mixed.treatment, mixed.family)) == {"Drug": "gompertz", "Placebo": "rp1"}


@pytest.mark.parametrize("waning", [None, (50, 80), (60, 60), (10, 70), (5, 10)])
def test_an_effect_lasts_or_wanes_as_quadrature_has_it(waning):
    result = curves().assuming(family="weibull", treatment_effect="wanes" if waning else "lasts", waning=waning)
    estimates, end = result.parameters().query("family == 'weibull'"), DRUG.time.max()
    start, stop = np.maximum(waning or (1e9, 1e9), end)

    def fitted(treatment):
        shape, scale = np.exp(of(estimates, treatment).estimate)
        return lambda time: shape / scale * (time / scale) ** (shape - 1)

    own, other = fitted("Drug"), fitted("Placebo")

    def hazard(time):
        ratio = np.interp(time, [start, stop + 1e-9], [own(end) / other(end), 1])
        return own(time) if time <= end else ratio * other(time)

    times = [20, 55, 100]
    want = [
        np.exp(-integrate.quad(hazard, 0, time, points=[end, min(start, time), min(stop, time)])[0]) for time in times
    ]
    survival, ratios = result.survival(times), result.hazard_ratios(times)
    assert of(survival, "Drug").estimate.tolist() == pytest.approx(want, rel=1e-5)
    assert ratios.estimate.tolist() == pytest.approx([hazard(time) / other(time) for time in times])
    assert ("waning_within_data" in codes(result)) == (start == end)
    assert ("wanes to 1" in survival.attrs["notes"][0]) == (waning not in (None, (60, 60)))
    if waning:  # each draw of the arm goes with the same draw of its reference
        assert [ratios.lower[2], ratios.upper[2]] == pytest.approx([1, 1])


def test_the_floor_is_the_hazard_of_a_cohort_whose_men_die_sooner():
    result, years = curves().assuming(family="exponential", **FLOORED), np.array([0.5, 4])
    alive = np.array([[0.25], [0.75]]) * np.exp(-np.outer([0.9, 1.5], years))
    assert of(result.survival(12 * years), "Drug").estimate.tolist() == pytest.approx(alive.sum(axis=0))
    assert of(result.hazard(12 * years), "Drug").estimate.tolist() == pytest.approx(
        [0.9, 1.5] @ alive / alive.sum(0) / 12
    )
    assert "floor_within" in codes(result)


def test_the_floor_takes_over_at_the_birthday_when_it_is_higher():
    table = pd.DataFrame({"age": range(100), "qx": np.where(np.arange(100) < 65, 0.01, 0.7)})
    result = curves().assuming(family="exponential", life_table=table, age=60.5, time_unit="months")
    want = np.exp(-RATES["Drug"] * 54) * 0.3**2
    assert of(result.survival(78), "Drug").estimate.item() == pytest.approx(want)


@pytest.mark.parametrize(
    "text",
    [
        "age,mx_female,mx_male\n60,0.01,0.02\n61+,0.03,0.04\nSource: simulated",
        "Sex;Age;m(x)\nF;61;0,03\nF;60;0,01\nMale;60;0,02\nMale;61 and over;0,04",
        "Simulated\nMales,,,,Females,,\nage,mx,qx,,age,mx,qx\n60,0.02,0.5,,60,0.01,0.5\n61,0.04,0.5,,61,0.03,0.5",
    ],
)
def test_layouts_of_life_tables(text, tmp_path):
    (path := tmp_path / "life.csv").write_text(text)
    found = {sex: np.array(one).tolist() for sex, one in read_life_table(str(path)).by_sex.items()}
    assert found == {"women": [[60, 61], [0.01, 0.03]], "men": [[60, 61], [0.02, 0.04]]}


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("age,deaths\n60,5", "no life table"),
        ("age,qx\n60,0.1\n61,12.5", 'line 3: qx is "12.5"'),
        ("age,qx\n60,0.1\n65,0.2", "more than a year"),
        ("age,qx\n60,1\n61,0.2", "Only the last age"),
        ("year,age,mx\n2020,60,0.1\n2021,60,0.2", "lines 2 and 3: age 60 is given more than once"),
        ("sex,age,mx\n1,60,0.1", 'the sex is "1"'),
        ("age,mx\n60,0,1", "3 cells"),
    ],
)
def test_life_tables_that_are_refused(text, why, tmp_path):
    (path := tmp_path / "life.csv").write_text(text)
    assert why in refused(read_life_table, str(path))


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"treatment_effect": "wanes"}, "does not say when"),
        ({"waning": (1, 2)}, "does nothing unless"),
        ({"treatment_effect": "wanes", "waning": (2, 1)}, "`waning` is"),
        ({"until": 1e6}, "in the data's unit"),
        ({"age": 60}, "does nothing without `life_table`"),
        ({"family": {"Drugs": "weibull"}}, 'Did you mean "Drug"'),
        ({"reference": "Other"}, "no treatment in a comparative study"),
        (FLOORED | {"women": None}, "is by sex"),
        (FLOORED | {"age": 40}, "starts at 50"),
        (FLOORED | {"age": 95, "time_unit": "years"}, "followed to the age of"),
    ],
)
def test_assumptions_that_are_refused(options, why):
    assert why in refused(curves().assuming, **options)


def test_other_refusals():
    assert {"time_unit": "months"} in choices(curves().assuming, **FLOORED | {"time_unit": None})
    assert "needs patients' times" in refused(ea.extrapolate, "example:spondylitis")
    assert "needs a study with two arms" in refused(ea.extrapolate, DRUG, treatment_effect="lasts")
    assert "16,000 cycles" in refused(curves().draws, cycle=1e-6)
    assert "fewer `runs`" in refused(curves().draws, cycle=1, runs=100_000)
    assert "above zero" in refused(curves().hazard, 0)


def test_times_of_zero_arms_without_events_and_studies_without_times():
    rows = {
        "time": [0, 0, 2, 4, 5, 3, 6],
        "event": [1, 0, 1, 1, 0, 0, 0],
        "treatment": [*["Placebo"] * 5, *["Drug"] * 2],
    }
    ratio = pd.DataFrame({"study": ["Other"], "treatment1": "Drug", "treatment2": "Placebo", "log_hr": -0.2, "se": 0.1})
    result = ea.extrapolate([pd.DataFrame(rows).assign(study="Small"), ratio])
    assert {"events_at_zero", "censored_at_zero", "no_curve", "no_times", "family_unusable"} <= codes(result)
    assert result.parameters().estimate[0] == pytest.approx(np.log(3 / 12))
    assert set(of(result.fits(), "Drug").problem) == {"there are no events"}
    assert "rp2 cannot be used" in refused(result.assuming, family="rp2")


def test_a_spreadsheet_that_follows_the_formulas_gets_the_curves(tmp_path):
    curves().save_parameters(tmp_path / "parameters.xlsx")
    sheet, times = of(pd.read_excel(tmp_path / "parameters.xlsx", engine="calamine"), "Drug"), np.array([0.5, 20, 90])
    assert set(sheet.family) == set(FAMILIES)
    for family, rows in sheet.groupby("family"):
        want = curves().assuming(family=family).draws(cycle=0.5, runs=1).query("treatment == 'Drug'").iloc[0]
        found = by_formula(rows.formula.iloc[0], rows.parameter, rows.estimate, times)
        assert found == pytest.approx([want[f"S({time:g})"] for time in times])
        factor, covariance = (rows.filter(like=name).to_numpy()[:, : len(rows)] for name in ("cholesky", "covariance"))
        assert factor @ factor.T == pytest.approx(covariance)


def test_draws_are_seeded_and_have_the_fits_spread():
    result = curves().assuming(family="exponential")
    draws = of(result.draws(cycle=50, runs=6000), "Drug").query("kind == 'draw'")
    assert draws.columns[-1] == "S(150)"
    assert draws["S(50)"].is_unique
    assert np.log(-np.log(draws["S(50)"])).std() == pytest.approx(DRUG.event.sum() ** -0.5, rel=0.03)
    for seed, is_same in (result.spec.seed, True), (1, False):
        few = of(result.assuming(seed=seed).draws(cycle=50, runs=3), "Drug")
        assert (few["S(50)"].tolist()[1:] == draws["S(50)"].tolist()[:3]) == is_same


def test_the_command_and_what_it_stores_which_holds_no_patients_rows(tmp_path):
    TRIAL.to_csv(tmp_path / "trial.csv", index=False)
    STEADY.to_csv(tmp_path / "life.csv", index=False)
    line = "extrapolate trial.csv --until 120 --family Drug=rp1 --treatment-effect wanes --waning 50,80 --times 60"
    line += " --life-table life.csv --age 60 --women 0.5 --time-unit weeks --json --save fit.everyarm"
    ran = command_here(*line.split(), "--save-draws", "draws.csv", "--cycle", 30, "--runs", 4, cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    (tmp_path / "fit.json").write_text(ran.stdout, encoding="utf-8")
    written, printed = pd.read_csv(tmp_path / "draws.csv"), json.loads(ran.stdout)["tables"]["survival"]
    assert set(written.effect) == {"fitted", "wanes from 50 to 80"}
    assert written.query("run == 0")["S(60)"].tolist() == pytest.approx([row["estimate"] for row in printed], rel=1e-4)
    for name in "fit.everyarm", "fit.json":
        loaded = ea.load(tmp_path / name)
        assert loaded.draws(cycle=30, runs=4)["S(90)"].tolist() == pytest.approx(written["S(90)"].tolist())

    with ZipFile(tmp_path / "fit.everyarm") as archive:
        text = ran.stdout + archive.read("result.json").decode()
        held = [np.load(archive.open(name)).ravel() for name in archive.namelist() if name.endswith(".npy")]
    held = np.concatenate([*held, np.array(re.findall(r"\d+\.\d+", text), dtype=float)])
    shown = TRIAL.time[np.isclose(TRIAL.time.to_numpy()[:, None], np.unique(held), rtol=1e-12, atol=0).any(axis=1)]
    assert set(shown) == {PLACEBO.time.max(), DRUG.time.max()}  # the ends of follow-up
    assert b"Patients" not in pickle.dumps(curves())
    assert "need each other" in command_here("extrapolate", "trial.csv", "--cycle", 1, cwd=tmp_path).stderr


def test_plots_show_the_curves_and_where_the_data_end():
    result = curves().assuming(family="exponential", treatment_effect="lasts")
    figure = result.plot_hazard_ratios(labels={"Drug": "$5 drug$"})
    assert figure.axes[0].lines[1].get_ydata() == pytest.approx(RATES["Drug"] / RATES["Placebo"])
    assert figure.axes[0].patches[0].get_width() == min(DRUG.time.max(), PLACEBO.time.max())
    assert b"$5 drug$ vs Placebo" in rendered(figure, "svg")
    assert result.plot_hazard("Trial").axes[0].lines[0].get_ydata() == pytest.approx(RATES["Drug"])
    times, steps = result.plot_survival(order="Placebo").axes[0].lines[-1].get_data()
    observed = stats.CensoredData.right_censored(PLACEBO.time, ~PLACEBO.event)
    assert steps == pytest.approx(stats.ecdf(observed).sf.evaluate(times))
