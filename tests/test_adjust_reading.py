"""Reading patients beside published summaries. The patients are simulated, and expected values are worked out here
from the tables, or are those that were typed into them."""

import numpy as np
import pandas as pd
import pytest
from helpers import choices, codes, note_of, refused

import everyarm as ea
from everyarm.readers.bundled import example_path
from everyarm.readers.inputs import is_confidential
from everyarm.readers.populations.reading import read_studies
from everyarm.readers.populations.spec import StudiesSpec

SIZE = 60
RNG = np.random.default_rng(21)
OWN = pd.DataFrame(
    {
        "study": "Ours",
        "treatment": ["Drug A", "Placebo"] * (SIZE // 2),
        "age": RNG.normal(60, 8, SIZE).round(2),
        "male": [1, 1, 1, 0] * (SIZE // 4),
        "response": RNG.integers(0, 2, SIZE),
    }
)
ARMS = pd.DataFrame(
    {
        "study": "Theirs",
        "treatment": ["Drug B", "Placebo"],
        "n": [300, 100],
        "events": [120, 30],
        "age_mean": [62, 66],
        "age_sd": [7, 9],
        "male_mean": [0.6, 0.8],
    }
)
TIMED = OWN.drop(columns="response").assign(time=RNG.exponential(12, SIZE).round(2), event=OWN.response)
BASELINE = ARMS.drop(columns="events")
TIMES = pd.DataFrame(
    {"study": "Theirs", "treatment": ["Placebo", "Drug B"] * 6, "time": np.arange(12, 0, -1), "event": [1, 1, 0] * 4}
)
SEX = OWN.drop(columns="male").assign(sex=np.where(OWN.male, "M", "F"))
ECOG = OWN.assign(ecog=[0, 1, 2] * (SIZE // 3))
COUNTS = OWN.drop(columns="response").assign(count=RNG.poisson(2, SIZE))


def read(own=OWN, arms=ARMS, times=None, only=None, index_study=None, **options):
    return read_studies(own, arms, times, StudiesSpec(**options), only=only, index_study=index_study)


def instead(*headers, **columns):
    return ARMS.drop(columns=list(headers)).assign(**columns)


def with_cell(frame, row, column, value):
    changed = frame.astype({column: object})
    changed.loc[row, column] = value
    return changed


def cautions(studies):
    return {note.code for note in studies.notes if note.severity == "warning"}


def contents(studies):
    own = [(arm.treatment, arm.covariates.tolist(), arm.outcome.tolist()) for arm in studies.with_patients]
    return own, [
        (arm.treatment, arm.events, arm.n, arm.population.mean.round(9).tolist(), round(arm.population.sd[0], 9))
        for arm in studies.published
    ]


@pytest.fixture(scope="module")
def plain():
    return read()


def test_patients_keep_their_rows_and_lines(plain):
    drug, placebo = plain.with_patients
    assert (plain.kind, plain.covariates, plain.is_binary.tolist()) == ("binary", ("age", "male"), [False, True])
    assert placebo.covariates.tolist() == OWN[["age", "male"]][1::2].values.tolist()
    assert drug.outcome.tolist() == OWN.response[::2].tolist()
    assert drug.lines.tolist() == list(range(2, SIZE + 2, 2))
    assert not cautions(plain)


def test_a_population_has_the_moments_of_all_its_arms_patients():
    theirs = pd.DataFrame({"treatment": ["B"] * 30 + ["C"] * 10, "age": np.r_[np.arange(45, 75), np.arange(55, 85, 3)]})
    arms = theirs.groupby("treatment").age.agg(n="size", age_mean="mean", age_sd="std").assign(events=5)
    [pooled] = read(arms=arms).populations.values()
    assert [pooled.size, *pooled.mean, *pooled.sd] == pytest.approx([40, theirs.age.mean(), theirs.age.std()])


def test_arms_without_summaries_take_their_studys():
    whole = pd.DataFrame([{"study": "Theirs", "treatment": "Overall", "n_baseline": 410, "Median age": "61 (40-80)"}])
    studies = read(arms=pd.concat([whole, ARMS.iloc[:, :4]]))
    assert [(arm.n, arm.population.size, *arm.population.median) for arm in studies.published] == [
        (300, 410, 61),
        (100, 410, 61),
    ]


@pytest.mark.parametrize(
    ("own", "arms", "options"),
    [
        (OWN, instead("male_mean", **{"Male (%)": [60, 80]}), {}),
        (OWN, instead("male_mean", male=["60%", "80 %"]), {}),
        (OWN, instead("male_mean", male=["180/300", "80/100"]), {}),
        (OWN, instead("male_mean", **{"Male, n (%)": ["180 (60)", "80 (80%)"]}), {}),
        (OWN, instead("male_mean", **{"Male, % (n)": ["60 (180)", "80.0 (80)"]}), {}),
        (OWN, instead("male_mean", male=["60% (180)", "80 (80%)"]), {}),
        (OWN, instead("age_mean", "age_sd", **{"Age, mean (SD)": ["62·0 (7·0)", "66·0 (9·0)"]}), {}),
        (OWN, instead("male_mean", SEX_MALE_COUNT=[180, 80]), {}),
        (OWN, instead("male_mean", female_prop=[0.4, 0.2]), {}),
        (SEX, instead("male_mean", **{"male_%": [60, None], "Women (%)": [None, 20]}), {}),
        (OWN, instead("age_mean", "age_sd", **{"Age (years), mean (SD)": ["62 (7)", "66 ± 9"]}), {}),
        (OWN, instead("age_sd", age_se=[7 / 300**0.5, 0.9]), {}),
        (OWN, instead("events", **{"Response, n (%)": ["120 (40%)", "30 (30)"]}), {}),
        (OWN.rename(columns={"response": "endpoint"}), ARMS, {"outcome": "endpoint"}),
        (OWN, instead("n", events=["120/300", "30/100"]), {}),
        (OWN.assign(response=np.where(OWN.response, "Yes", "No")), ARMS, {}),
        (OWN.assign(response=np.where(OWN.response, "R", "NR")), ARMS, {}),
        (OWN.assign(response=np.where(OWN.response, "CR", "PD")), ARMS, {"event_codes": ("CR",)}),
        (OWN.drop(columns="study").rename(columns={"response": "pasi75"}), ARMS, {"outcome": "pasi75"}),
        (
            OWN.rename(columns={"treatment": "ARMCD"}),
            ARMS.rename(columns={"age_mean": "Years"}),
            {"column": {"treatment": "ARMCD", "age_mean": "Years"}},
        ),
        (pd.concat([OWN.assign(PARAMCD="ORR"), OWN.assign(PARAMCD="AE", response=0)]), ARMS, {"outcome": "ORR"}),
    ],
)
def test_other_spellings_mean_the_same(plain, own, arms, options):
    assert contents(read(own, arms, **options)) == contents(plain)


def test_files_and_one_workbook_for_every_table(plain, tmp_path):
    own, arms, book = tmp_path / "own.csv", tmp_path / "arms.csv", tmp_path / "all.xlsx"
    own.write_text("Our trial\n\n" + OWN.to_csv(sep=";", decimal=",", index=False))
    ARMS.to_csv(arms, sep="\t", decimal=",", index=False)
    assert contents(read(own, arms)) == contents(plain)
    with pd.ExcelWriter(book) as sheets:
        for name, frame in {"Curves": TIMES, "Published": BASELINE, "Ours": TIMED}.items():
            frame.to_excel(sheets, sheet_name=name, index=False)
    assert [origin.sheet for origin in read(book, book, book).origins] == ["Ours", "Published", "Curves"]


def test_a_category_stands_for_its_indicators():
    arms = ARMS.assign(ecog_0=0.5, ecog_2=0.2, **{"ECOG 1 (%)": 30})
    studies = read(ECOG, arms, covariates=("male", "age"), modifiers=("ecog", "age"))
    assert studies.covariates == ("male", "age", "ecog_2", "ecog_1")
    assert studies.is_modifier.tolist() == [False, True, True, True]
    assert studies.populations["Theirs"].mean[2:] == pytest.approx([0.2, 0.3])
    assert studies.with_patients[0].covariates[:3, 2:].tolist() == [[0, 0], [1, 0], [0, 1]]
    assert read(ECOG, arms, covariates=("ecog_0",)).covariates == ("ecog_0",)


def test_the_outcome_is_the_one_that_both_tables_have():
    own, arms = OWN.assign(y=OWN.age / 3), ARMS.assign(mean=[20, 21], se=[0.2, 0.3])
    assert read(own).kind == "binary"
    assert choices(read, own, arms) == [{"measure": "OR"}, {"measure": "MD"}]
    studies = read(own, arms, measure="MD")
    assert (studies.outcome, studies.published[1].mean, studies.published[1].sd) == ("y", 21, pytest.approx(3))
    assert np.isnan(studies.published[1].events)
    assert all(name in " ".join(studies.notes) for name in ('"response"', '"events"'))


def test_counts_have_an_exposure_in_both_tables_or_neither():
    equal = read(COUNTS)
    assert (equal.kind, equal.published[0].exposure, set(equal.with_patients[0].time)) == ("count", 300, {1})
    timed = read(COUNTS.assign(exposure=0.5), ARMS.assign(exposure=[160, 45]))
    assert (timed.published[0].exposure, set(timed.with_patients[0].time)) == (160, {0.5})
    assert "but the patients none" in refused(read, COUNTS, ARMS.assign(exposure=50))
    assert "but the published arms none" in refused(read, COUNTS.assign(exposure=0.5))


def test_times_are_matched_by_name_and_are_not_confidential():
    own = TIMED.drop(columns="event").assign(CNSR=1 - TIMED.event)
    for times in TIMES, ea.read(TIMES), [TIMES.drop(columns="study")]:
        studies = read(own, BASELINE, times)
        drug = studies.published[0]
        assert (drug.treatment, drug.times.time.tolist()) == ("Drug B", [1, 3, 5, 7, 9, 11])
        assert drug.times.is_reconstructed
    assert studies.with_patients[0].outcome.tolist() == TIMED.event[::2].tolist()
    assert "different units" in refused(read, own, BASELINE, TIMES.assign(time=TIMES.time * 12))
    assert 'Did you mean "Drug B"' in refused(read, own, BASELINE, TIMES.replace("Drug B", "Drug-X"))
    assert "Say which with `column`" in refused(read, TIMED.rename(columns={"event": "censor"}), BASELINE, TIMES)


def test_a_reconstruction_gives_its_times():
    points = pd.DataFrame({"treatment": "Drug B", "time": [0, 2, 5, 8], "survival": [1, 0.75, 0.5, 0.5]})
    [arm] = read(TIMED, BASELINE[:1], ea.reconstruct(points, n=4)).published
    assert arm.times.event.tolist() == [True, True, False, False]


def test_units_of_time_in_any_two_headers_must_agree():
    weeks, months = TIMED.rename(columns={"time": "Time (weeks)"}), TIMES.rename(columns={"time": "time_months"})
    points = pd.DataFrame({"treatment": "Drug B", "Months": [0, 2, 5, 8], "survival": [1, 0.75, 0.5, 0.5]})
    for times in months, ea.read(months), points.assign(at_risk=[4, 3, 2, 2]), ea.reconstruct(points, n=4):
        assert "months into weeks, multiply by 4.348" in refused(read, weeks, BASELINE, times)
    assert '"AVALU"' in refused(read, TIMED.assign(AVALU="DAYS"), BASELINE, months)
    assert "years into days" in refused(read, COUNTS.assign(exposure_days=300), ARMS.assign(patient_years=250))


def test_times_that_only_another_unit_explains_are_refused_unless_the_unit_is_stated():
    long = TIMES.assign(time=TIMES.time * 365)
    assert "different units" in refused(read, TIMED, BASELINE, long)
    assert read(TIMED.rename(columns={"time": "days"}), BASELINE, long.rename(columns={"time": "days"}))
    arms = ARMS.assign(exposure=[60, 20])
    for published in arms, arms.rename(columns={"n": "n_baseline"}):
        assert "different units" in refused(read, COUNTS.assign(exposure=365), published)
        assert not cautions(read(COUNTS.assign(exposure=0.5), published))
    assert not cautions(read(COUNTS.assign(exposure=0.2), arms.assign(events=[30, 10])))  # only the rate differs
    assert cautions(read(COUNTS.assign(exposure=2), arms.assign(events=[60, 20]))) == {"time_scale"}


def test_times_are_checked_against_the_summaries():
    arms = BASELINE.assign(n=6, events=4, hr=[1.1, None])
    assert not cautions(read(TIMED, arms, TIMES))
    assert not cautions(read(TIMED.assign(response=OWN.response), ARMS, TIMES, measure="HR"))
    assert '6 patients on "Drug B" against 300' in note_of(read(TIMED, BASELINE, TIMES), "times_conflict")
    assert "4 events" in note_of(read(TIMED, arms.assign(events=0), TIMES), "times_conflict")
    assert "hazard ratio" in note_of(read(TIMED, arms.assign(hr=[0.3, None]), TIMES), "times_conflict")
    assert "swapped" in refused(read, TIMED, arms.assign(hr=[0.05, 1]), TIMES)


def test_a_curve_takes_its_size_from_the_summaries():
    points = pd.DataFrame({"treatment": "Drug B", "time": [0, 2, 5, 8], "survival": [1, 0.75, 0.5, 0.5]})
    for given in points, points.assign(study="Theirs"):
        studies = read(TIMED, BASELINE[:1].assign(n=8), given)
        assert (len(studies.published[0].times), len(studies.origins)) == (8, 3)


def test_rounded_shares_add_up_to_one():
    [population] = read(ECOG, ARMS.assign(ecog_0_pct=0, ecog_1_pct=67, ecog_2_pct=34)).populations.values()
    assert population.mean[2:] == pytest.approx([67 / 101, 34 / 101])
    [population] = read(ECOG, ARMS.assign(ecog_0_pct=40.1, ecog_1_pct=60)).populations.values()
    assert population.mean[2:].sum() == pytest.approx(1)


def test_a_cell_that_a_workbook_shows_as_a_percentage_is_one(plain, tmp_path):
    with pd.ExcelWriter(tmp_path / "arms.xlsx", engine="xlsxwriter") as book:
        ARMS.rename(columns={"male_mean": "Male (%)"}).to_excel(
            book, sheet_name="Arms", index=False, startcol=1, startrow=2
        )
        book.sheets["Arms"].set_column("H:H", None, book.book.add_format({"num_format": "0.0%"}))
    assert contents(read(arms=tmp_path / "arms.xlsx")) == contents(plain)


def test_a_standard_error_beside_a_hazard_ratio_must_be_said_to_be_of_its_log():
    arms = BASELINE.assign(hr=[0.5, None], se=[0.2, None])
    [choice] = choices(read, TIMED, arms)
    for studies in read(TIMED, arms, **choice), read(TIMED, arms.rename(columns={"se": "se_log_hr"})):
        assert studies.published[0].se == 0.2


def test_a_hazard_ratio_is_against_the_arm_without_one():
    drug, placebo = read(TIMED, BASELINE.assign(**{"HR (95% CI)": ["0.5 (0.25 to 1.0)", "ref"]})).published
    assert [drug.log_hazard_ratio, drug.se] == pytest.approx([np.log(0.5), np.log(2) / 1.959964])
    assert (placebo.log_hazard_ratio, placebo.se) == (0, 0)
    assert "which arm" in refused(read, TIMED, BASELINE[:1].assign(log_hr=-0.7, se=0.3))
    assert "`times`" in refused(read, TIMED, BASELINE)


def test_no_study_counts_twice_and_a_bystanders_blanks_do_not_matter():
    arms = pd.concat([ARMS, ARMS.assign(study="Ours"), ARMS.assign(study="Other", age_mean=None, events=None)])
    assert 'study "Other", column "age_mean", lines 6 and 7' in refused(read, arms=arms)
    studies = read(arms=arms, only="Theirs")
    assert list(studies.populations) == ["Theirs"]
    assert note_of(studies, "study_in_both").studies == ("Ours",)
    studies = read(arms=arms, covariates=("male",))
    assert (list(studies.populations), {arm.study for arm in studies.published}) == (["Theirs", "Other"], {"Theirs"})
    assert "study_repeated" in cautions(read(arms=ARMS.assign(treatment=["Drug A", "Placebo"], n=30, events=9)))


def test_incomplete_patients_are_counted_by_arm_and_column():
    studies = read(with_cell(with_cell(OWN, [0, 2], "age", None), 3, "response", "NA").assign(spare=None))
    assert [len(arm) for arm in studies.with_patients] == [28, 29]
    note = note_of(studies, "patients_incomplete")
    for part in (
        '2 of 30 on "Drug A"',
        '1 of 30 on "Placebo"',
        '"age" for 2 (lines 2 and 4)',
        '"response" for 1 (line 5)',
    ):
        assert part in note


@pytest.mark.parametrize(
    ("own", "arms", "options", "words"),
    [
        (OWN, ARMS, {"covariates": ("agee",)}, 'Did you mean "age"'),
        (OWN, instead("male_mean", mael_pct=60), {"covariates": ("male",)}, 'Did you mean "mael_pct"'),
        (OWN, instead(male_mean=[60, 80]), {}, "head them male_pct"),
        (OWN, instead("male_mean", male_pct=[0.6, 0.8]), {}, "head them male_prop"),
        (OWN, instead(age_mean=[6.2, 6.6], age_sd=[0.7, 0.9]), {}, "years and decades"),
        (OWN, instead(age_mean=[744, 760], age_sd=[84, 99]), {}, "months and years"),
        (OWN.assign(weight=OWN.age + 20), instead(weight_mean=176, weight_sd=19), {}, "kilograms and pounds"),
        (OWN.assign(weight_kg=OWN.age), instead(**{"Mean weight (lb)": 70}), {}, "it is in lb"),
        (OWN.assign(bsa=(OWN.age - 40) ** 2 / 15), instead(bsa_mean=0.31), {}, "percentages and fractions"),
        (OWN, instead(age_sd=[0.45, 0.8]), {}, "like a standard error"),
        (OWN, instead(age_sd=[-7, 9]), {}, "not above zero"),
        (OWN, instead(age_median=[80, 66]), {}, "conflict"),
        (OWN.assign(male=OWN.male + 1), ARMS, {}, "not 0 and 1"),
        (SEX, instead("male_mean", sex=0.6), {}, "which category"),
        (OWN, instead(male_sd=0.4), {}, "has no SD or median"),
        (OWN, instead(female_pct=50), {}, "more than 100%"),
        (ECOG, instead(ecog_0=0.3, ecog_1=0.3, ecog_2=0.2, ecog_3=0.2), {}, "less than 100%"),
        (OWN, instead(events=[301, 30]), {}, 'column "events", line 2'),
        (OWN, instead(events=["120 (60%)", "30 (30%)"]), {}, "not that of the count"),
        (OWN, instead("male_mean", male=["180 (40%)", "80 (80%)"]), {}, "more patients than the row has"),
        (OWN, instead("male_mean", male=["180/400", "80/100"]), {}, "more patients than the row has"),
        (OWN, instead("male_mean", male=["18 (60%)", "80 (80%)"]), {}, "under half"),
        (OWN, instead("male_mean", male=["60 (180)", "80 (80)"]), {}, "other way round"),
        (OWN, instead("male_mean", male=["120/180", "40/60"]), {}, "two categories"),
        (OWN, instead("age_mean", "age_sd", Age="62 (34-88)"), {}, "a mean or a median"),
        (OWN, instead("age_mean", "age_sd", age_mean_years=62, age_sd_months=9), {}, "it is in months"),
        (OWN.assign(brain=[1, 1] + [0] * (SIZE - 2)), instead(brain_pct=0.12), {}, "head them brain_prop"),
        (SEX.assign(sex=OWN.male + 1), ARMS, {}, "Code the patients M and F"),
        (SEX.assign(sex=OWN.male), ARMS, {"covariates": ("sex",)}, "Code the patients M and F"),
        (SEX.assign(gender=SEX.sex), ARMS, {}, "seems to describe"),
        (ECOG, instead(**{"ECOG 0-1, %": 90}), {}, 'describe the patients\' "ecog"'),
        (OWN.rename(columns={"age": "baseline_age"}), ARMS, {}, "seems to describe"),
        (OWN, instead("age_mean", "age_sd", **{"Age (range)": "62 (34-88)"}), {}, "seems to describe"),
        (OWN.assign(record_id=[*range(SIZE - 1), 0]), ARMS, {}, "listed again"),
        (OWN.assign(y=OWN.age - 70), instead("events", mean=137, sd=8), {}, "changes from baseline"),
        (OWN, instead(n=[None, 100]), {}, 'no "n"'),
        (OWN, ARMS.replace("Placebo", "placebo"), {}, "differ only in case"),
        (OWN, ARMS.replace("Placebo", "Plaecbo"), {}, "differ by one letter"),
        (OWN, ARMS.replace("Theirs", "OURS"), {}, "differ only in case"),
        (OWN, ARMS.replace("Placebo", "Drug B"), {}, "several rows"),
        (OWN, instead("treatment"), {}, "no treatment is named"),
        (ARMS, OWN, {}, "wrong order"),
        (OWN.assign(USUBJID=[*range(SIZE - 1), 0]), ARMS, {}, f"line {SIZE + 1}: a patient is listed again"),
        (OWN.assign(response=OWN.response + 1), ARMS, {}, "`event_codes`"),
    ],
)
def test_refusals_name_their_cause(own, arms, options, words):
    assert words in refused(read, own, arms, **options)


@pytest.mark.parametrize(
    ("own", "arms", "expected"),
    [
        (OWN, instead(age_mean=[69, 70], male_mean=0.5), set()),  # poor overlap is no mistake
        (OWN, instead(age_mean=[80, 81]), {"covariate_scale"}),
        (OWN, instead(male_mean=[0.27, 0.24]), {"covariate_coding"}),
        (OWN, instead("age_sd", age_stdv=8), {"summary_unmatched"}),
        (ECOG, instead(ecog_0_pct=20, ecog_1_pct=66, ecog_2_pct=14), set()),  # a third is not the reverse of two
        (OWN.assign(bmi=OWN.age / 2), instead(**{"Body mass index, mean": 30}), {"summary_unmatched"}),
        (OWN.assign(months=OWN.age), instead(months_mean=60), {"covariate_like_outcome"}),
        (OWN.assign(y=OWN.age), instead("events", mean=85, sd=8), {"outcome_scale"}),
        (with_cell(SEX, 4, "sex", "U"), ARMS, {"patients_incomplete"}),
        (with_cell(SEX, 4, "sex", "X"), ARMS, {"category_rare"}),
        (OWN, ARMS.replace("Placebo", "PBO"), {"treatments_alike"}),
        (pd.concat([OWN, OWN]), ARMS, {"patients_repeated"}),
        (with_cell(OWN, 4, "age", -99), ARMS, {"missing_code"}),
        (with_cell(SEX.replace("M", "Male"), 4, "sex", "Mael"), ARMS, {"category_rare"}),
    ],
)
def test_what_is_only_suspicious_is_a_caution(own, arms, expected):
    assert cautions(read(own, arms)) == expected


def test_nothing_that_is_said_holds_a_patients_value(tmp_path):
    own = TIMED.assign(response=OWN.response)
    own.insert(0, "subject", [f"Secret-{number}" for number in range(SIZE)])
    frames = [with_cell(own, 7, column, "Secret") for column in own.columns[1:]]
    frames += [own.assign(**{column: own.subject}) for column in own.columns[1:]]
    frames += [with_cell(own, 7, "age", None), with_cell(own, 7, "subject", "Secret-8"), own.assign(age=own.age * 12)]
    text, path = own.to_csv(index=False), tmp_path / "own.csv"
    texts = [text.partition("\n")[2], text + "Secret-99\n", text + "Secret-99,Ours,Placebo,1\n"]
    arms = ARMS.assign(log_hr=[-0.3, 0], se=[0.1, 0])
    attempts = [(frame, arms, "HR") for frame in frames] + [(frame, arms, "OR") for frame in frames[6::7]]
    attempts += [(arms, own, "OR"), (own, own, "OR")] + [(path, arms, "OR")] * len(texts)
    for first, second, measure in attempts:
        if first is path:
            path.write_text(texts.pop())
        try:
            studies = read(first, second, measure=measure, covariates=("age", "male"))
            said = repr((studies.notes, studies.origins, studies))
        except ea.InputError as error:
            said = str(error)
        assert "secret" not in said.casefold()
        assert not any(str(value) in said for value in (own.age.min(), own.age.max(), own.time.max()))


def test_patients_are_known_for_confidential_and_sent_to_adjust():
    for frame in OWN, COUNTS, SEX.rename(columns={"response": "pasi75"}), OWN.assign(response=OWN.age)[OWN.columns[1:]]:
        assert is_confidential(frame.to_csv(index=False).encode(), "own.csv")
    assert "`adjust`" in refused(ea.read, OWN)
    public = [example_path(name) for name in ("antiplatelet", "depression", "simulated-curves")]
    assert not any(is_confidential(path.read_bytes(), path.name) for path in public)
    of_many_outcomes = pd.concat(ARMS.rename(columns={"n": "Pts"}).assign(outcome=name) for name in "ABCDEG")
    assert not any(is_confidential(one.to_csv(index=False).encode(), "arms.csv") for one in (ARMS, of_many_outcomes))
    assert "columns_unused" in codes(read(OWN.assign(id=range(SIZE))))


def test_a_sheet_can_be_named_for_either_table(tmp_path):
    with pd.ExcelWriter(book := tmp_path / "both.xlsx") as writer:
        for name, frame in {"ITT": OWN, "Treated": OWN[:40], "Old": ARMS.assign(events=9), "New": ARMS}.items():
            frame.to_excel(writer, sheet_name=name, index=False)

    def named(**sheet):
        return read_studies(book, book, None, StudiesSpec(sheet=sheet))

    found = named(patients="Treated", arms="New")
    assert sum(map(len, found.with_patients)) == 40
    assert [arm.events for arm in found.published] == [120, 30]
    assert "as in patients=ITT" in refused(named)
    assert '"Treated"' in refused(lambda: named(patients="Treatd"))
    assert '"patients"' in refused(lambda: named(patient="ITT"))
    assert "many rows for an arm" in refused(lambda: named(patients="ITT", arms="Treated"))
    assert "not a workbook" in refused(lambda: read_studies(OWN, ARMS, None, StudiesSpec(sheet={"arms": "New"})))
