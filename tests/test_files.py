"""Files as people save them, and files that are broken."""

import json
import zipfile

import numpy as np
import pytest
import xlsxwriter
from helpers import as_contrasts, command, refused, simulated
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import everyarm as ea

HEADER = ["study", "treatment", "mean", "sd", "n"]
ROWS = [
    ["Müller", "Crème, 5 µg", -1.25, 2.5, 1200],
    ["Müller", "None", 1204.5, 2.125, 80],
    ["007", "None", 0.5, 3, 64],
    ["007", "1e3", 1.5, 2, 60],
]


def assert_clean(data):
    assert (data.studies, data.treatments) == (("Müller", "007"), ("1e3", "Crème, 5 µg", "None"))
    assert [data[name].tolist() for name in HEADER[2:]] == [
        [-1.25, 1204.5, 1.5, 0.5],
        [2.5, 2.125, 2, 3],
        [1200, 80, 60, 64],
    ]


def text(separator=",", decimal=".", thousands="", pad="", before="", after="", end="\n", header=HEADER):
    def cell(value):
        typed = value if isinstance(value, str) else f"{value:_}".replace(".", decimal).replace("_", thousands)
        return f'"{typed}"' if separator in typed else pad + typed + pad

    return before + end.join(separator.join(map(cell, row)) for row in [header, *ROWS]) + end + after


def saved(tmp_path, content, name="data.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "style",
    [
        {},
        {"separator": ";", "decimal": ",", "thousands": ".", "end": "\r\n", "after": ";;;;\r\n"},
        {"separator": "\t", "thousands": ",", "end": "\r"},
        {"decimal": ",", "thousands": "\xa0", "pad": " "},
        {"before": "Table 2, pain\n\n", "after": "\nSource: Ash, Birch, 2019\nSD, standard deviation\n"},
        {"header": ["STUDY", " Treatment", "Mean", "SD", "N"], "end": "\n\n", "after": "Total,,,,1404\n"},
    ],
)
def test_text_as_people_save_it(tmp_path, style, encoding):
    assert_clean(ea.read(saved(tmp_path, text(**style).encode(encoding))))


def workbook(path, sheets=("Data",)):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("About").write(0, 0, "Simulated")
        for name in sheets:
            sheet = book.add_worksheet(name)
            sheet.merge_range(0, 1, 0, 5, "Pain")
            for at, row in enumerate([HEADER, *ROWS], 2):
                sheet.write_row(at, 2, row[1:])
            sheet.write(2, 1, "study")
            sheet.merge_range(3, 1, 4, 1, "Müller")
            sheet.merge_range(5, 1, 6, 1, "007")
            sheet.write(8, 1, "Means are changes.")
    return path


def test_a_workbook_with_a_title_and_merged_cells(tmp_path):
    assert_clean(ea.read(workbook(tmp_path / "one.xlsx")))
    two = workbook(tmp_path / "two.xlsx", ("Pain", "Sleep"))
    assert "Pick one with `sheet`" in refused(ea.read, two)
    assert_clean(ea.read(two, sheet="Sleep"))


def ods(path, rows):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet><table:table "
            f'table:name="a">{rows}</table:table></office:spreadsheet></office:body></office:document-content>',
        )
    return path


def ods_cell(value, attributes=""):
    return f'<table:table-cell office:value-type="string" {attributes}><text:p>{value}</text:p></table:table-cell>'


def test_merged_cells_in_ods(tmp_path):
    firsts = [
        ods_cell("study"),
        *(
            part
            for name in ("Müller", "007")
            for part in (ods_cell(name, 'table:number-rows-spanned="2"'), "<table:covered-table-cell/>")
        ),
    ]
    rows = "".join(
        f"<table:table-row>{first}{''.join(map(ods_cell, row[1:]))}</table:table-row>"
        for first, row in zip(firsts, [HEADER, *ROWS])
    )
    assert_clean(ea.read(ods(tmp_path / "data.ods", rows)))


def test_workbooks_that_would_fill_memory_are_refused(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "sparse.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "study")
        sheet.write(1_048_575, 16_383, 1)
    assert "cells in a sheet" in refused(ea.read, tmp_path / "sparse.xlsx")
    repeated = ods_cell("x", 'table:number-columns-repeated="1000"')
    assert "cells in a sheet" in refused(
        ea.read,
        ods(tmp_path / "a.ods", f'<table:table-row table:number-rows-repeated="900000">{repeated}</table:table-row>'),
    )
    monkeypatch.setitem(ea.core.limits.LIMITS, "bytes in an unpacked workbook", 10_000)
    assert "unpacked workbook" in refused(ea.read, workbook(tmp_path / "one.xlsx"))


def test_too_many_arms_or_treatments_are_refused():
    arms = simulated(designs=["A"] * 1100).assign(treatment=lambda arms: arms.study)
    assert "1,000 treatments" in refused(ea.read, arms)
    assert "50 arms" in refused(ea.read, arms[:60].assign(study="S"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("study;treatment;events;exposure\nS;A;3;1.234\nS;B;4;987", "Set `decimal`"),
        ("study,treatment,mean,sd,n\nS,A,1,5,2,5,30\nS,B,2,3,30", "line 2: the row has 7 cells"),
        ("Study,A,B,C\nS,1/9,2/9,\nT,1/9,3/9", "line 3: the row has 3 cells"),
        ("Title\n\nstudy,treatment,events,n\n\nS,A,12,9\nS,B,1,9", "line 5"),
        ('study,t,r,n,note\nS,A,1,9,\nS,B,2,9,"per protocol\nT,A,1,9,\nT,B,2,9,', "unclosed quotation mark"),
        ("study,t,r,n\nS,A,1,9\nS,B\nT,A,1,9\nT,B,2,9", "line 3: the row has 2 cells"),
        ("", "holds no table"),
        (b"PK\x03\x04 broken", "not a workbook"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, content, message):
    assert message in refused(ea.read, saved(tmp_path, content))


def test_a_total_is_not_a_study_but_a_trial_may_be_called_total(tmp_path):
    rows = "study,event.e,n.e,event.c,n.c\nS,1,10,2,10\nT,3,20,4,20\n"
    assert ea.read(saved(tmp_path, rows + "Total,4,30,6,30")).studies == ("S", "T")
    assert ea.read(saved(tmp_path, rows + "TOTAL,40,300,61,310")).studies == ("S", "T", "TOTAL")


def test_standard_input_and_the_canonical_file(tmp_path):
    result = command(
        "check",
        "-",
        "--json",
        "--out",
        tmp_path / "clean.csv",
        "--column",
        "mean=change",
        input=text(";", header=["study", "t", "change", "sd", "n"]),
    )
    assert json.loads(result.stdout)["files"][0]["roles"]["change"] == "mean"
    assert_clean(ea.read(tmp_path / "clean.csv"))
    assert "1,404 patients" in command("check", tmp_path / "clean.csv").stdout


def test_the_canonical_file_keeps_contrasts_and_makes_formulas_harmless(tmp_path):
    data = ea.read(as_contrasts(simulated(kind="estimate").replace({"treatment": {"B": "=SUM(A1)"}})), measure="HR")
    data.to_csv(tmp_path / "out.csv")
    assert ",=SUM" not in (tmp_path / "out.csv").read_text()
    again = ea.read(tmp_path / "out.csv")
    assert (again.treatments, again.measure) == (data.treatments, "HR")
    np.testing.assert_allclose(ea.nma(again).effects().upper, ea.nma(data).effects().upper)


SAMPLES = [
    text(),
    "study,t1,r1,n1,t2,r2,n2,t3,r3,n3,na\nS,1,2,9,2,3,9,NA,NA,NA,2\nT,1,0,9,2,3,9,3,4,9,3\n",
    "t[,1] t[,2] t[,3] y[,2] y[,3] se[,2] se[,3] V[] na[]\n1 2 NA .5 NA .3 NA NA 2 # S\n1 2 3 .4 .1 .3 .3 .04 3\nEND\n",
    "study,treatment1,treatment2,HR,lower,upper\nS,B,A,0.5,0.3,0.8\nS,C,A,1,0.6,1.6\nS,C,B,2,1.2,3.3\n",
    "Study,A,B,C\nS,1/9,2/9,\nT,3/9,,4/9\n",
    "study,dA,nA,dB,nB,deff,randomised\nS,1,9,2,9,1.5,yes\nT,3,9,4,9,,no\n",
    "Analysis group,Analysis number,Study,Experimental cases,Experimental N,Control cases,Control N,GIV "
    "Mean,GIV SE\n1,1,S,1,9,2,9,0,0\n",
    "ai,bi,ci,di,year\n1,8,2,7,2001\n0,9,3,6,2002\n",
]
PIECES = st.sampled_from(
    [
        "",
        ",",
        ";",
        "\n",
        '"',
        " ",
        "0",
        "-",
        ".",
        "NA",
        "1e308",
        "1e-320",
        "999999999999",
        "é",
        "\x00",
        "/",
        "#",
        "(",
        "n",
        "A",
        "S",
        "y",
        "se",
        "Total",
    ]
)


@pytest.mark.usefixtures("shared_work")  # many edits leave the numbers as they were
@settings(
    max_examples=1500, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.integers(0, 999), st.integers(0, 6), PIECES), min_size=1, max_size=3),
)
def test_a_mutated_file_gives_a_result_or_a_refusal(tmp_path, content, edits):
    for place, length, piece in edits:
        start = place % len(content)
        content = content[:start] + piece + content[start + length :]
    try:
        data = ea.read(saved(tmp_path, content))
        fit = ea.nma(data, measure=data.measure or ("MD" if "contrast" in data.kinds else None))
    except ea.InputError as refusal:
        assert all(problem.remedy for problem in refusal.problems)
    else:
        assert all(row.get("not_estimable") or row["se"] is not None for row in fit.to_dict()["effects"])


@settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.integers(0, 10**6), st.binary(min_size=1, max_size=4))
def test_a_damaged_workbook_gives_the_right_data_or_a_refusal(tmp_path, place, noise):
    content = workbook(tmp_path / "whole.xlsx").read_bytes()
    start = place % len(content)
    try:
        assert_clean(ea.read(saved(tmp_path, content[:start] + noise + content[start + len(noise) :], "damaged.xlsx")))
    except ea.InputError as refusal:
        assert refusal.problems


@pytest.mark.parametrize("label", ["β", "Плацебо", "对照组安慰剂", "α ± ≥ ™"])
def test_labels_in_any_script_stay_as_typed(tmp_path, label):
    assert label in ea.read(saved(tmp_path, f"study,t,r,n\nS,{label},1,2\nS,A,1,2")).treatments


def test_another_code_page_can_be_named(tmp_path):
    path = saved(tmp_path, "study,t,r,n\nS,Плацебо,1,2\nS,A,1,2".encode("cp1251"))
    assert "Плацебо" in ea.read(path, encoding="cp1251").treatments


def test_typography_does_not_split_a_trial_and_a_row_of_units_is_skipped(tmp_path):
    data = ea.read(saved(tmp_path, "study,t,r,n\n,,(n),(n)\nO'Neil 2004,A,1,2\nO’Neil\xa02004.,B,1,2"))
    assert (data.studies, len(data.notes)) == (("O'Neil 2004",), 2)


@pytest.mark.parametrize("label", ["≥5 mg", "5 µg × 2", "−", "é", "Ã", "✓ sham", "½ dose"])
@pytest.mark.parametrize("encoding", [None, "cp1251", "utf-8-sig"])
def test_valid_utf_8_is_always_read_as_utf_8(tmp_path, label, encoding):
    data = ea.read(saved(tmp_path, f"study,t,r,n\nS,Dose {label},1,2\nS,A,1,2"), encoding=encoding)
    assert data.treatments == ("A", f"Dose {label}")
    assert any("valid UTF-8" in note for note in data.notes) == (encoding == "cp1251")


def test_utf_16_in_either_order_and_without_its_mark(tmp_path):
    assert_clean(ea.read(saved(tmp_path, ("\ufeff" + text()).encode("utf-16-be"))))
    path = saved(tmp_path, "study,t,r,n\nS,A,1,2\nS,B,1,2".encode("utf-16-le"))
    assert "name its `encoding`" in refused(ea.read, path)
    assert ea.read(path, encoding="utf-16-le").treatments == ("A", "B")


def test_text_that_the_named_encoding_cannot_decode_is_refused(tmp_path):
    path = saved(tmp_path, text().encode("cp1252"))
    assert "nor text in ascii" in refused(ea.read, path, encoding="ascii")
    assert 'no encoding "cp9"' in refused(ea.read, path, encoding="cp9")


@pytest.mark.parametrize("events", ["1e-320", "1e-9"])
def test_a_count_next_to_zero_is_refused(tmp_path, events):
    with pytest.raises(ea.InputError, match="is not a whole number"):
        ea.read(saved(tmp_path, f"study,treatment,events,n\nS,A,{events},9\nS,B,2,9\n"))
