"""Roles from headers and values together: the right reading, or a refusal that offers it. Data are simulated."""

import shlex

import numpy as np
import pandas as pd
import pytest
from helpers import arms_of, choices, command_here, note_of, read, refused

import everyarm as ea

LONG = "Ash,A,4,90\nAsh,B,7,80\nElm,A,11,60\nElm,B,9,70"
COUNTS = {("Ash", "A"): (4, 90), ("Ash", "B"): (7, 80), ("Elm", "A"): (11, 60), ("Elm", "B"): (9, 70)}
WIDE = "Ash,4,90,7,80\nElm,11,60,9,70"


@pytest.mark.parametrize(
    "header",
    [
        "study,trt,xi,ni",
        "study,trt,d,n",
        "study,treatment,stroke,total",
        "id,treatment,death,randomized",
        "Trial name,Drug,No. of deaths,Number of patients",
        "Reference,Treatment arm,Responders (n),Sample size",
        "study,group,n,N",
        "study,arm,n_relapse,n_analysed",
        "Author (year),Intervention,# events,# patients",
    ],
)
def test_a_row_for_each_arm(header):
    data = read(f"{header}\n{LONG}")
    assert arms_of(data, "events", "n") == COUNTS
    events = header.split(",")[2]
    assert data.origins[0].roles[events] == "events"
    assert f'"{events}" as events' in note_of(data, "roles_inferred")


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("ev.exp,n.exp,ev.cont,n.cont", "experimental", "control"),
        ("dead_sham,size_sham,dead_drug,size_drug", "sham", "drug"),
        ("Placebo events,Placebo total,Aspirin events,Aspirin total", "Placebo", "Aspirin"),
        ("hcq_arm_event,hcq_arm_total,control_arm_event,control_arm_total", "hcq", "control"),
        ("deaths_ctrl,size_ctrl,deaths_int,size_int", "control", "experimental"),
        ("pain.xci,nci,pain.xti,nti", "control", "experimental"),
        ("r1,n1,r2,n2", "group 1", "group 2"),
    ],
)
def test_groups_keep_the_names_in_their_headers(header, first, second):
    data = read(f"study,{header}\n{WIDE}", outcome="pain" if "pain" in header else None)
    names = {"A": first, "B": second}
    assert arms_of(data, "events", "n") == {(study, names[arm]): values for (study, arm), values in COUNTS.items()}


def test_numbered_groups_are_the_first_against_the_second_with_a_warning():
    fit = ea.nma(read(f"study,r1,n1,r2,n2\n{WIDE}"))
    assert fit.reference == "group 2"
    assert note_of(fit, "groups_numbered").severity == "warning"


@pytest.mark.parametrize(
    "text",
    [
        "study,treatment,mi,sdi,ni\nS,A,5.5,2,30\nS,B,4,3,40",
        "study,arm,age_mean,age_sd,Pain mean,Pain SD,N\nS,A,61,9,5.5,2,30\nS,B,62,8,4,3,40",
        "study,arm,baseline_mean,baseline_sd,final_mean,final_sd,n\nS,A,9,1,5.5,2,30\nS,B,8,1,4,3,40",
        "study,arm,Mean (SD),n\nS,A,5.5 (2),30\nS,B,4 ± 3,40",
        "study,A mean (SD),A n,B mean (SD),B n\nS,5.5 (2),30,4 (3),40",
        "study,drug1,drug2,avg1,avg2,std1,std2,size1,size2\nS,A,B,5.5,4,2,3,30,40",
    ],
)
def test_means(text):
    assert arms_of(read(text), "mean", "sd", "n") == {("S", "A"): (5.5, 2, 30), ("S", "B"): (4, 3, 40)}


@pytest.mark.parametrize("upper", ["Study,A,,B,", "Study,,A,,B"])
def test_a_header_on_two_rows(tmp_path, upper):
    (path := tmp_path / "forest.csv").write_text(f"{upper}\n,Events,Total,Events,Total\n{WIDE}")
    assert arms_of(ea.read(path), "events", "n") == COUNTS


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("study,treat1,treat2,HR,lo,hi,p\nS,B,A,0.5,0.25,1,0.05", None),
        ("study,intervention,control,hr,hr.lb,hr.ub\nS,B,A,0.5,0.25,1", None),
        ("study,treat1,treat2,HR_OS,lower_OS,upper_OS,HR_PFS,lower_PFS,upper_PFS\nS,B,A,2,1,4,0.5,0.25,1", "PFS"),
        ("study,treat1,treat2,OS HR (95% CI),PFS HR (95% CI)\nS,B,A,2 (1-4),0.5 (0.25-1)", "pfs"),
    ],
)
def test_published_ratios(text, outcome):
    fit = ea.nma(read(text, outcome=outcome), reference="A", effects="common")
    [row] = fit.to_dict()["effects"]
    assert (fit.to_dict()["measure"], row["treatment"]) == ("HR", "B")
    assert (row["estimate"], row["se"]) == pytest.approx((-np.log(2), np.log(2) / 1.959964))


def test_single_arms_of_one_treatment_need_no_column_for_it():
    data = read("study,year,n,r\nAsh,2001,107,23\nElm,2003,44,12")
    assert (data.treatments, data["events"].tolist(), data.randomised.any()) == (("treatment",), [23, 12], False)
    assert choices(read, "study,n,r,other\nAsh,107,23,9\nElm,44,12,3")[0] == {"treatments": ["treatment"]}


@pytest.mark.parametrize(
    ("header", "offered"),
    [
        ("study,arm,age,n", []),
        ("study,arm,events %,n", []),
        ("study,arm,women,n", []),
        ("study,arm,nonresponders,n", []),
        ("study,arm,dropouts,n", [{"events": "dropouts"}]),
        ("study,arm,no_events,n", [{"events": "no_events"}]),
        ("study,arm,zzz,n", [{"events": "zzz"}]),
        ("study,arm,events,zzz", [{"n": "zzz"}, {"exposure": "zzz"}, {"non_events": "zzz"}]),
    ],
)
def test_values_alone_give_no_role(header, offered):
    assert choices(read, f"{header}\n{LONG}") == [{"column": one} for one in offered]


@pytest.mark.parametrize(
    ("text", "offered"),
    [
        ("study,arm,mean,spread,n\nS,A,1,2.5,9\nS,B,2,3.5,9", [{"sd": "spread"}, {"se": "spread"}]),
        ("study,arm,a,b,c,n\nS,A,1999,4,95,90\nS,B,1998,7,9.5,90", [{"events": "b"}]),
        (
            "study,treat1,treat2,HR,a,b\nS,B,A,0.8,1.3,0.5",
            [{"log_se": "a"}, {"log_se": "b"}, {"lower": "b", "upper": "a"}],
        ),
    ],
)
def test_only_what_the_values_allow_is_offered(text, offered):
    assert choices(read, text) == [{"column": one} for one in offered]


def test_an_outcome_is_not_chosen_for_the_user():
    text = "study,arm,deaths,strokes,dropouts,n\nS,A,1,3,5,90\nS,B,2,4,6,90"
    assert choices(read, text) == [{"outcome": "deaths"}, {"outcome": "strokes"}]
    for outcome, events in {"deaths": [1, 2], "Strokes": [3, 4], "dropouts": [5, 6]}.items():
        assert read(text, outcome=outcome)["events"].tolist() == events
    assert 'no outcome "falls"' in refused(read, text, outcome="falls")
    assert len(choices(read, "study,arm,deaths,zzz,n\nS,A,1,3,90\nS,B,2,4,90")) == 2


def test_a_slip_under_a_telling_header_is_refused_as_a_slip():
    assert "95 events among 90" in refused(read, f"study,arm,deaths,size\n{LONG}\nOak,A,95,90\nOak,B,3,90")


def test_each_printed_command_can_be_pasted(tmp_path):
    (tmp_path / "my trials.csv").write_text('study,arm,mean,"spread, $",n\nS,A,1,2,16\nS,B,3,2,16')
    done = command_here("check", "my trials.csv", "--out", "out.csv", cwd=tmp_path)
    assert done.returncode == 2
    sds = []
    for line in done.stderr.partition("Run whichever is right:")[2].strip().splitlines():
        assert command_here(*shlex.split(line)[1:], cwd=tmp_path).returncode == 0
        sds.append(pd.read_csv(tmp_path / "out.csv")["sd"].tolist())
        (tmp_path / "out.csv").unlink()
    assert sds == [[2, 2], [8, 8]]


NAMES = {
    "study": ["study", "Trial", "Study name", "reference", "author", "zqa"],
    "treatment": ["treatment", "trt", "Drug", "Treatment group", "zqb"],
    "events": ["events", "r", "xi", "d", "No. of events", "deaths", "n_relapse", "responders", "zqc"],
    "n": ["n", "N", "total", "ni", "Sample size", "randomised", "n_analysed", "zqd"],
    "mean": ["mean", "mi", "Pain mean", "average", "M", "zqe"],
    "sd": ["sd", "SD", "sdi", "Std. Dev.", "Pain SD", "zqf"],
}
DISTRACTIONS = {
    **dict.fromkeys(["age", "mean_age", "sd_age", "baseline_mean", "baseline_sd", "bmi", "% female"], (20, 70, 1)),
    **dict.fromkeys(["dropouts", "n_female", "women", "n_missing", "withdrawn", "dose", "weeks", "rob"], (1, 30, 0)),
    **dict.fromkeys(["sessions", "qxa", "qxb", "n_sites", "lost", "male"], (1, 30, 0)),
    "year": (1990, 2020, 0),
    "n_screened": (400, 900, 0),
}
TAGS = [("_t", "_c"), (".exp", ".ctrl"), (" drug", " placebo"), ("1", "2")]


def disguised(seed):
    """A table with other headers in another order, and its true values by study and arm."""
    rng, count = np.random.default_rng(seed), 12
    values = (
        {"events": rng.integers(1, 40, count)}
        if seed % 2
        else {"mean": rng.normal(9, 2, count).round(1), "sd": rng.uniform(1, 4, count).round(1)}
    )
    values["n"] = rng.integers(50, 300, count)
    columns = {rng.choice(NAMES[role]): column for role, column in values.items()}
    for name in rng.choice(list(DISTRACTIONS), rng.integers(5), replace=False):
        low, high, digits = DISTRACTIONS[name]
        repeats = 2 if name in ("year", "rob") else 1
        columns[name] = rng.uniform(low, high, count // repeats).round(digits).repeat(repeats)
    studies, arms = np.repeat([f"Study {letter}" for letter in "UVWXYZ"], 2), np.tile(["A", "B"], 6)
    if seed % 4 < 2:
        columns |= {rng.choice(NAMES["study"]): studies, rng.choice(NAMES["treatment"]): arms}
    else:
        tags = TAGS[rng.integers(len(TAGS))]
        columns = {name + tag: column[at::2] for name, column in columns.items() for at, tag in enumerate(tags)}
        columns[rng.choice(NAMES["study"][:-1])] = studies[::2]
    table = pd.DataFrame(columns)
    truth = dict(zip(zip(studies, arms), zip(*(column.tolist() for column in values.values()))))
    return table[rng.permutation(table.columns)].sample(frac=1, random_state=seed), list(values), truth


def as_read(table, roles, **options):
    data = ea.read(table, **options)
    first = {"t", "exp", "experimental", "drug", "group 1", "A"}
    return {(study, "A" if arm in first else "B"): values for (study, arm), values in arms_of(data, *roles).items()}


def test_a_disguised_table_gives_the_right_data_or_a_refusal():
    read_alone = 0
    for seed in range(600):
        table, roles, truth = disguised(seed)
        try:
            assert as_read(table, roles) == truth, (seed, list(table.columns))
            read_alone += 1
        except ea.InputError:
            pass
    assert read_alone > 300


NETWORK = "Ash,A,P,5,50,10,51\nBay,B,P,8,80,16,81\nCox,A,B,7,70,9,71"


@pytest.mark.parametrize(
    "header",
    [
        "treat1,treat2,events_treatment,total_treatment,events_control,total_control",
        "Intervention,Control,Events_int,Total_int,Events_ctrl,Total_ctrl",
        "Experimental arm,Control arm,ai,n1i,ci,n2i",
        "Drug,Comparator,deaths.exp,size.exp,deaths.ctrl,size.ctrl",
    ],
)
def test_columns_of_names_beside_two_groups_make_a_network(header):
    arms = arms_of(read(f"study,{header}\n{NETWORK}"), "events")
    assert (arms["Ash", "P"], arms["Bay", "B"], arms["Cox", "B"]) == ((10,), (8,), (9,))


def test_names_go_with_their_own_results_when_the_control_is_first():
    text = f"study,Intervention,Control,r_ctrl,n_ctrl,r_int,n_int\n{NETWORK}"
    assert arms_of(read(text), "events")["Ash", "P"] == (5,)
    refused(read, text.replace("Intervention,Control", "treat1,treat2"))
    text = f"study,Control events,Control total,Treatment events,Treatment total\n{WIDE}"
    assert choices(read, text, treatments=["Drug", "Placebo"]) == [{"treatments": ["Placebo", "Drug"]}]


def test_no_group_is_left_over():
    header = ",".join(f"{arm} events,{arm} n" for arm in ("Low dose", "High dose", "Weight loss", "Placebo"))
    assert read(f"study,{header}\nS,1,9,2,9,3,9,4,9").treatments == ("High dose", "Low dose", "Placebo", "Weight loss")


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Arm 1,Arm 2,HR (arm 2 vs arm 1)", "A,B"),
        ("treat1,treat2,HR (1 vs 2)", "B,A"),
        ("Intervention,Comparator,HR", "B,A"),
        ("Intervention,Comparator,HR (control vs treatment)", "A,B"),
    ],
)
def test_an_effect_runs_the_way_its_header_says(header, names):
    arms = arms_of(read(f"study,{header},Lower,Upper\nS,{names},0.5,0.25,1"), "estimate")
    assert arms["S", "B"][0] - arms["S", "A"][0] == pytest.approx(np.log(0.5))


def test_values_can_speak_against_a_known_header():
    rows = "Ash,1,A,5,50\nAsh,2,P,8,52\nBay,1,P,10,80\nBay,2,B,11,81"
    assert read(f"Study,Arm,Drug name,events,n\n{rows}").treatments == ("A", "B", "P")
    unheaded = f"Study,Arm,Description,events,n\n{rows}"
    assert [read(unheaded, **one).treatments for one in choices(read, unheaded)] == [("A", "B", "P"), ("1", "2")]
    assert read("Study,Total,Treatment,Group size,Events\nAsh,102,A,50,5\nAsh,102,B,52,8")["n"].tolist() == [50, 52]


@pytest.mark.parametrize(
    "text",
    [
        'study,arm,N,"Remission, % (n)"\nS,A,200,40 (80)\nS,B,200,30 (60)',
        "study,arm,N,Deaths per 1000\nS,A,500,12\nS,B,500,14",
        "study,arm,N,Bleeding (mL)\nS,A,500,120\nS,B,500,140",
        "study,arm,N,Hospitalisation,SD\nS,A,500,12,4\nS,B,500,14,5",
        "study,arm,N,Prior fracture\nS,A,500,12\nS,B,500,14",
        "X,study,trt,n\n1,S,A,50\n2,S,B,50\n3,T,A,60\n4,T,B,60",
        "study,arm,N,Mean,SD/SE\nS,A,50,12,4\nS,B,50,14,5",
        "study,arm,N,Baseline mean,SD,Mean change\nS,A,50,12,4,1\nS,B,50,14,5,2",
        "study,arm,N,Mean,Low,High\nS,A,50,12,4,20\nS,B,50,14,5,23",
        "study,arm,M,F,N,SD\nS,A,20,30,50,4\nS,B,24,26,50,5",
        "study,Mean 3m,SD 3m,N 3m,Mean 12m,SD 12m,N 12m\nS,5,2,30,4,2,28",
        "study,Pain avg,Pain SD,Pain n,Sleep avg,Sleep SD,Sleep n\nS,5,2,30,4,2,30\nT,6,2,40,3,2,40",
    ],
)
def test_what_only_looks_like_a_result_is_refused(text):
    refused(read, text)


def test_a_forest_table_and_a_header_on_three_rows(tmp_path):
    forest = "Study or Subgroup,A,,B,,Weight,Risk Ratio\n,Events,Total,Events,Total,,M-H\n"
    forest += "Ash,4,90,7,80,40%,0.51\nElm,11,60,9,70,60%,1.43\nTotal (95% CI),,150,,150,100%,1\nTotal events,15,,16,,,"
    three = "Study,Pain,,,,Itch,,,\n,A,,B,,A,,B,\n," + "Events,Total," * 3 + "Events,Total\n"
    three += "Ash,4,90,7,80,1,90,2,80\nElm,11,60,9,70,1,60,2,70"
    (path := tmp_path / "data.csv").write_text(forest)
    assert arms_of(ea.read(path), "events", "n") == COUNTS
    path.write_text(three.replace("B,", "Placebo,"))
    assert ea.read(path, outcome="Pain")["events"].tolist() == [4, 7, 11, 9]


@pytest.mark.parametrize("header", ["nPASI90,rPASI90", "pasi90_n,pasi90_r", "npasi90,rpasi90"])
def test_an_outcome_whose_name_ends_in_a_number(header):
    data = read(
        f"study,treat,{header},rAE,nAE,sample_size\nS,A,347,80,243,347,999\nS,B,556,231,378,556,999", outcome="PASI90"
    )
    assert (data["events"].tolist(), data["n"].tolist()) == ([80, 231], [347, 556])


def test_columns_that_describe_the_groups_do_not_turn_them():
    header = (
        "study,Treatment A,Treatment B,event.e,n.e,event.c,n.c\nAsh,Placebo,X,12,80,20,82\nElm,Placebo,Y,7,55,15,54"
    )
    data = read(header)
    assert arms_of(data, "events")["Ash", "control"] == (20,)
    assert note_of(data, "treatments_as_covariate")
    network = header + "\nOak,X,Y,1,9,2,9"
    assert [arms_of(read(network, **one), "events")["Ash", "Placebo"] for one in choices(read, network)] == [
        (20,),
        (12,),
    ]


def test_a_third_arm_is_not_lost_and_a_comment_is_no_treatment():
    assert "third arm" in refused(read, "study,treat1,treat2,treat3,HR,lower,upper\nS,A,B,C,0.5,0.25,1")
    assert read("study,arm,events,n,comment\nS,1,1,9,late\nS,2,2,9,ok\nT,1,1,9,odd\nT,2,2,9,late").treatments == (
        "1",
        "2",
    )


def test_n_beside_r_is_a_size():
    text = "study,treat,n_resp,r_resp,sample_size\nS,A,40,8,999\nS,B,50,23,999"
    assert {one["column"]["events"] for one in choices(read, text)} == {"r_resp"}


@pytest.mark.parametrize("headers", ["country,treat1", "comparator,treat1", "control,drug name"])
def test_drugs_that_are_pooled_for_want_of_a_pair_of_headers_get_a_warning(headers):
    data = read(f"study,{headers},HR,lower,upper\nAsh,Placebo,X,0.75,0.6,0.94\nElm,Placebo,Y,0.5,0.4,0.625")
    note = note_of(data, "treatments_as_covariate")
    assert (note.severity, note.treatments) == ("warning", ("X", "Y"))
