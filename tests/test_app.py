"""`everyarm app` in a real browser, against its real server. The data are simulated, but for the named examples."""

import html
import http.client
import io
import json
import os
import re
import socket
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen
from zipfile import ZipFile

import pandas as pd
import psutil
import pytest
from browsers import DESK, PHONE, User, is_installed, serving, set_width, start_browser
from bs4 import BeautifulSoup
from helpers import (
    AWKWARD_LABELS,
    DESIGNS,
    command_here,
    example_frame,
    files_holding,
    holds,
    simulated,
    simulated_ordered,
)
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect
from xlsxwriter import Workbook

import everyarm as ea
from everyarm.app.pages import PAGES
from everyarm.core.limits import LIMITS

MARKUP = '<img src="x" onerror="document.title=1">'
ARMS = simulated(2, DESIGNS[:6]).replace({"treatment": AWKWARD_LABELS, "study": {"S0": MARKUP}})
STAR = simulated(1, ["AB", "AC", "AD"])  # quick to analyse, for tests of the page and not of its results
# Each time that the page changes: the comparator that is chosen, and the captions that are not dimmed.
RECORDER = """window.seen = [];
const record = () => seen.push([
  document.getElementById("field-reference").value,
  [...document.querySelectorAll(".caption, figcaption")].filter((one) => !one.closest(".stale, .waiting"))
    .map((one) => one.textContent),
]);
new MutationObserver(record).observe(document.body, {subtree: true, childList: true, attributes: true});
addEventListener("change", record);"""


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    if not is_installed("chromium") and not os.environ.get("CI"):
        pytest.skip("Chromium and its driver are not both installed")
    with start_browser("chromium") as started:
        started.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)})
        yield started


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("project")


@pytest.fixture(scope="module")
def address(folder):
    with serving(folder) as (_, address):
        yield address


@pytest.fixture
def user(browser, address):
    """Whatever it does, the console has no error, and nothing is asked of any other server."""
    browser.get("about:blank")
    browser.get_log("browser"), browser.get_log("performance")
    set_width(browser, DESK)
    yield User(browser, address)
    assert [one["message"] for one in browser.get_log("browser") if one["level"] == "SEVERE"] == []
    events = (json.loads(one["message"])["message"] for one in browser.get_log("performance"))
    asked = [one["params"].get("request", one["params"]).get("url") for one in events if "Network." in one["method"]]
    assert {urlsplit(url).netloc for url in asked if url and not url.startswith("data:")} == {urlsplit(address).netloc}


def afresh(user):
    if user.all("#incoming"):
        user.press("A fresh start")


def start_with(user, arms, path):
    arms.to_csv(path, index=False)
    user.upload(path)
    afresh(user)


def fetched(user, selector):
    with urlopen(user.find(selector).get_property("href")) as answer:
        return answer.read()


def saved(user, selector, path):
    user.find(selector).click()
    user.until(path.exists)
    return path.read_bytes()


def messy_workbook(path):
    """With a title, a sheet of notes, a header that says nothing, merged cells, a slip and a total."""
    with Workbook(path, {"strings_to_formulas": False}) as book:
        book.add_worksheet("Read me").write(0, 0, "Simulated data")
        sheet = book.add_worksheet("Extraction")
        sheet.write(0, 0, "Table 2. Results")
        sheet.write_row(2, 0, ["Trial", "Arm", "Col Q", "N"])
        for at, row in enumerate(ARMS.itertuples(index=False), 3):
            sheet.write_row(at, 0, row)
        sheet.merge_range("A4:A5", MARKUP, book.add_format())
        sheet.write("C7", 9000)
        sheet.write_row(3 + len(ARMS), 0, ["Total", "", ARMS.events.sum(), ARMS.n.sum()])


def test_from_a_messy_workbook_to_a_report_with_the_commands_numbers(user, folder, downloads, tmp_path):
    messy_workbook(path := tmp_path / "messy.xlsx")
    original = path.read_bytes()
    user.upload(path)
    afresh(user)
    assert user.all("#problems")
    user.choose("#role-C", "events")
    assert [cell.get_attribute("id") for cell in user.all("[aria-invalid]")] == ["cell-C7"]
    assert f"9000 events among {ARMS.n[3]} participants. Enter how many" in user.text("#why-7")
    user.type("#cell-C7", str(ARMS.events[3]))
    assert not user.all("#problems")

    user.click("#next")
    user.click('//label[contains(., "S1")]/input')
    user.type("#scenario-name", "Without S1")
    user.click("#next")
    user.choose("#field-better", "lower")
    on_screen = user.table("Odds ratios against Placebo")
    clean = ea.nma(ARMS).effects()
    assert {row[0]: float(row[2].split()[0]) for row in on_screen} == pytest.approx(
        dict(zip(clean.treatment + " vs Placebo", clean.estimate)), abs=0.005
    )
    table = pd.read_excel(io.BytesIO(fetched(user, "//a[.='Excel']")), dtype=str, engine="calamine")
    assert table[: len(on_screen)].to_numpy().tolist() == on_screen
    assert [fetched(user, f"//a[.='{kind}']")[:4] for kind in ("SVG", "PNG", "PDF")] == [b"<?xm", b"\x89PNG", b"%PDF"]
    user.go("certainty")
    user.type("#field-important", "1.25")
    user.choose("#judge-certainty select", "very low")
    user.type("#judge-certainty [name=reason]", MARKUP)
    assert user.table("The domains of certainty")[0][-1] == "very low*"
    assert MARKUP in user.text("#own-judgements")
    assert not user.all("img[src=x], #app script")

    user.go("export")
    user.press("Make the report")
    results = json.loads(saved(user, "//a[.='JSON']", downloads / "results.json"))
    page = saved(user, "//a[.='Web page']", downloads / "report.html").decode()
    in_report = [
        [cell.text for cell in row.select("th, td")] for row in BeautifulSoup(page, "html.parser").select("tr")
    ]
    assert all(row in in_report for row in on_screen)
    assert 'from "9000" to' in html.unescape(page)
    draws = pd.read_csv(io.BytesIO(fetched(user, "//section[@id='draws']//a[.='CSV']")))
    in_workbook = pd.read_excel(folder / "report" / "results.xlsx", "draws", engine="calamine")
    pd.testing.assert_frame_equal(draws, in_workbook)

    ZipFile(io.BytesIO(fetched(user, "#project-zip"))).extractall(elsewhere := tmp_path / "elsewhere")
    arguments = user.text("#command").removesuffix("--out report").split()[1:]
    by_command = json.loads(command_here(*arguments, "--json", cwd=elsewhere).stdout)
    assert by_command["outcomes"] == results["outcomes"]
    assert list(results["outcomes"]["Outcome"]["scenarios"]) == ["Without S1"]
    assert path.read_bytes() == original

    stale = user.find("#open-report").get_property("href")
    user.type("#field-title", "Another title")
    assert not user.all("#open-report")
    assert status_of(stale) == 409


def test_components_of_an_ordered_outcome_give_pythons_responses(user):
    arms = simulated_ordered(1, ["AB", "AC", "AD", "AB"]).replace({"A": "Placebo", "D": "B + C"})
    user.go("data")
    user.browser.execute_script("arguments[0].value = arguments[1]", user.find("#pasted"), arms.to_csv(index=False))
    user.press("Use these cells")
    afresh(user)
    user.go("effects")
    user.go("absolute")
    user.type("#field-components", "+")
    shown = [float(row[2].split()[0]) for row in user.table("Response at each threshold")]
    assert shown == pytest.approx(ea.nma(arms, components="+").risks().estimate.tolist(), abs=0.006)


def test_digitised_curves_give_pythons_survival_and_a_life_table_bounds_it(user, tmp_path):
    user.go("data")
    start_with(user, example_frame("simulated-curves"), tmp_path / "curves.csv")
    user.go("effects")
    user.go("time")
    shown = [float(row[1].split()[0]) for row in user.table("Restricted mean survival")]
    assert shown == pytest.approx(ea.bayes(tmp_path / "curves.csv").rmst().estimate.tolist(), abs=0.06)

    user.go("data")
    pd.DataFrame({"age": range(101), "mx": 1.8}).to_csv(tmp_path / "life.csv", index=False)  # above every hazard
    user.upload(tmp_path / "life.csv")
    user.press("A life table")
    user.go("effects")
    user.go("beyond")
    user.type("#field-until", "120")
    user.type("#field-age", "60")
    user.choose("#field-time_unit", "months")
    means = {float(cell) for row in user.table("under each family") for cell in row[2:4]}
    assert max(means) == pytest.approx(12 / 1.8, abs=0.06)
    set_width(user.browser, PHONE)
    assert user.browser.execute_script("return document.documentElement.scrollWidth") <= PHONE


def test_a_table_can_be_typed_or_pasted(user):
    user.press("Binary")
    afresh(user)
    user.find("#cell-A2").send_keys("One", Keys.TAB, "A", Keys.TAB, "10", Keys.TAB, "100", Keys.ENTER)
    user.rest()
    paste = """const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", arguments[1]);
    arguments[0].dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}))"""
    user.browser.execute_script(paste, user.find("#cell-A3"), "One\tB\t20\t100\r\n")
    user.rest()
    user.go("effects")
    assert user.table("Odds ratios")[0][2].startswith("2.25")  # 20/80 over 10/90

    user.go("data")
    both = pd.concat([ARMS.assign(outcome="Death"), ARMS.assign(outcome="Cure", events=ARMS.n - ARMS.events)])
    user.browser.execute_script("arguments[0].value = arguments[1]", user.find("#pasted"), both.to_csv(sep="\t"))
    user.press("Use these cells")
    user.press("A fresh start")
    user.press("Analyse each")
    user.go("effects")
    user.go("outcomes")
    for _, death, cure in user.table("Effects on every outcome"):
        assert float(death.split()[0]) * float(cure.split()[0]) == pytest.approx(1, abs=0.03)


def test_a_long_table_is_paged_and_a_problem_leads_to_its_cell(user, tmp_path):
    arms = simulated(1, ["AB"] * 35).assign(dose=1)
    start_with(user, arms.assign(events=arms.events.where(arms.index != 65, -1)), tmp_path / "long.csv")
    user.click("#earlier")
    assert user.all("#cell-C2")
    user.click("//a[.='Show the line']")
    assert user.browser.switch_to.active_element.get_attribute("id") == "cell-C67"
    user.type("#cell-C67", "5")
    assert user.browser.switch_to.active_element.get_attribute("id") == "cell-C68"
    assert not user.all("#problems")
    seen = user.find("#app").get_attribute("data-seen")
    user.find("#role-E").send_keys(*[Keys.DOWN] * 3)
    assert user.find("#app").get_attribute("data-seen") == seen
    user.find("#role-E").send_keys("out", Keys.TAB)
    user.rest()
    assert user.find("#undo").get_attribute("title") == 'Change the role of "dose"'


def test_separate_networks_are_drawn_and_one_can_be_chosen(user, tmp_path):
    start_with(user, simulated(1, ["AB", "AB", "CD"]), tmp_path / "split.csv")
    assert "fall into 2 networks" in user.text()
    user.go("evidence")
    assert user.all("img[alt='The network of treatments']")
    user.press("Analyse the network with C")
    assert not user.all("#problems")
    assert "Group: C" in user.text("#of-base")


def test_what_is_not_dimmed_always_matches_the_controls(user, tmp_path):
    start_with(user, simulated(1), tmp_path / "trials.csv")
    user.go("effects")
    user.choose("#field-reference", "A")
    user.choose("#field-primary", "bayesian")
    user.browser.execute_script(RECORDER)
    for pause, name in zip([0, 0.01, 0.03, 0.06, 0.1, 0.15, 0.25, 0.4], "BCDABCDB"):
        user.find("#field-reference").send_keys(Keys.HOME, *[Keys.DOWN] * ("ABCD".index(name) + 1))
        time.sleep(pause)
    user.rest()
    seen = [(name, caption) for name, captions in user.browser.execute_script("return seen") for caption in captions]
    assert all(f"against {name or 'A'}, from the Bayesian" in caption for name, caption in seen)
    assert seen[-1][0] == "B"

    user.find("#field-level").send_keys("95")
    assert user.find(".result > h2").value_of_css_property("opacity") == "0.35"
    user.type("#field-level", "95")
    assert "Level is 95.0. Give a proportion" in user.text("#field-level-box")
    assert user.find("#field-level").get_property("value") == ""
    user.choose("#field-measure", "MD: mean difference")
    assert "Binary data give no mean difference" in user.text("#field-measure-box")
    assert not user.all(".caption")
    user.press("Undo the last change")
    assert user.table("against B")


def test_long_work_can_be_cancelled_and_never_overwrites_a_newer_answer(user, tmp_path):
    start_with(user, simulated(1), tmp_path / "trials.csv")
    user.go("effects")
    user.choose("#field-primary", "bayesian")
    user.find("#field-draws").send_keys("400000", Keys.ENTER)
    user.until(lambda: "%" in user.text("#work"))
    user.press("Cancel")
    assert "Cancelled" in user.text("#work")
    assert user.all(".caption") == user.all(".stale .caption") != []
    user.find("#work-resume button").click()
    user.type("#field-draws", "10")
    assert "not converge" in user.text("#section-")


def test_two_tabs_see_and_keep_each_others_changes(user, address, folder, tmp_path):
    start_with(user, STAR, tmp_path / "trials.csv")
    user.go("effects")
    browser, first = user.browser, user.browser.current_window_handle
    user.find("#field-level").send_keys("0.9")
    browser.switch_to.new_window("tab")
    other = User(browser, f"{address}#page=ranks")
    other.choose("#field-better", "higher")
    browser.close()
    browser.switch_to.window(first)
    user.until(lambda: user.find("#field-better").get_property("value") == "higher")
    user.find("#field-level").send_keys(Keys.ENTER)
    user.rest()
    assert {'better = "higher"', "level = 0.9"} <= set((folder / "settings.toml").read_text().splitlines())


def test_the_sliders_give_borrows_numbers_and_mark_the_tipping_point(user):
    user.press("Spondylitis")
    afresh(user)
    user.go("effects")
    user.type("#field-draws", "1000")
    user.go("borrow")
    slider, mark = user.find("#slider-2"), user.find("#slider-2-form .marks span")
    tips_at = float(re.search(r"[\d.]+", mark.get_attribute("style"))[0]) / 100 * int(slider.get_attribute("max"))
    lower_limits = []
    for step in int(tips_at) - 1, int(tips_at) + 2:
        slider.send_keys(Keys.HOME, Keys.RIGHT * step)
        user.until_true('!document.querySelector(".waiting, #section-single-arm-studies.stale")')
        [[_, borrowed, alone, *_]] = user.table("by RBP")
        lower_limits.append(float(re.findall(r"[\d.]+", borrowed)[1]))
    assert lower_limits[0] < 1 < lower_limits[1]
    bias = json.loads(user.find("#slider-2-form [name=steps]").get_property("value"))[step]
    fit = ea.borrow("example:spondylitis", bias=bias, draws=1000)
    for text, own in (borrowed, fit), (alone, fit.rct_only()):
        assert float(text.split()[0]) == pytest.approx(own.effects().estimate[0], abs=0.005)


def test_patients_and_summaries_lead_to_an_adjusted_result_without_showing_a_row(user, folder, tmp_path):
    secret, patients, arms = 57.654321, example_frame("simulated-patients"), example_frame("simulated-summaries")
    patients["age"] = patients.age.mask(patients.index == 0, secret)
    arms = pd.concat([arms, arms.assign(study=MARKUP, events=90)])
    user.go("adjust")
    for role, frame in {"patients": patients, "arms": arms}.items():
        frame.to_csv(tmp_path / f"{role}.csv", index=False)
        user.upload(tmp_path / f"{role}.csv", f"#file-{role}")
    user.type("#field-covariates", "age")
    user.press("Target: <img")
    assert ea.adjust(patients, arms, target=MARKUP, covariates="age").conclusions[0] in user.text("#section-findings")
    assert not user.all("img[src=x]")
    assert not holds(secret, user.browser.page_source.encode())
    assert not files_holding(secret, folder)
    user.press("Remove it")


def test_every_page_fits_a_phone_says_something_and_names_its_controls(user, tmp_path):
    start_with(user, ARMS[ARMS.treatment != AWKWARD_LABELS["C"]][:4], tmp_path / f"{'long-' * 10}name.csv")
    set_width(user.browser, PHONE)
    unnamed = """return [...document.querySelectorAll("input:not([type=hidden]), select, textarea, button")]
      .filter((one) => !(one.labels.length || one.ariaLabel || (one.tagName === "BUTTON" && one.textContent)))"""
    for page in (name for name, one in PAGES.items() if not one.needs_times):
        user.go(page)
        assert user.browser.execute_script("return document.documentElement.scrollWidth") <= PHONE, page
        assert user.browser.execute_script(unnamed) == [], page
        assert user.all("main > section, main > .empty"), page
        assert "on their way" not in user.text()
    assert not user.all("img[src=x]")


def test_the_keyboard_alone_leads_from_the_data_to_a_result(user, tmp_path):
    start_with(user, STAR, tmp_path / "trials.csv")

    def tab_to(name, *keys):
        for _ in range(60):
            if user.browser.switch_to.active_element.get_attribute("id") == name:
                ActionChains(user.browser).send_keys(*keys).perform()
                return user.rest()
            ActionChains(user.browser).send_keys(Keys.TAB).perform()
        raise AssertionError(name)

    tab_to("next", Keys.ENTER)
    tab_to("next", Keys.ENTER)
    tab_to("field-better", "l")
    assert user.browser.switch_to.active_element.get_attribute("id") == "field-better"
    tab_to("page-ranks", Keys.ENTER)
    assert len(user.table("Ranks")) == 4


def test_work_survives_a_reload_and_a_killed_server(browser, tmp_path):
    STAR.to_csv(path := tmp_path / "trials.csv", index=False)
    with serving(path) as (server, address):
        user = User(browser, f"{address}#page=effects")
        user.choose("#field-reference", "C")
        before = user.table("against C")
        browser.refresh()
        user.rest()
        assert user.table("against C") == before
        workers = psutil.Process(server.pid).children()
        server.kill()
        user.until(user.find("#gone").is_displayed)
        user.until(lambda: not any(one.is_running() and one.status() != "zombie" for one in workers), 10)
    with serving(path) as (_, address):
        browser.get(f"{address}#page=effects")
        assert user.table("against C") == before
        user.find("#undo").click()
        assert user.table("against A")


def status_of(url, method="GET", **headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc)
    connection.request(
        method, f"{parts.path}?{parts.query}", headers={n.replace("_", "-"): v for n, v in headers.items()}
    )
    return connection.getresponse().status


def test_only_the_page_that_was_opened_is_answered(address):
    parts = urlsplit(address)
    own, other = f"http://{parts.netloc}", "http://other.example"
    assert status_of(address) == status_of(address, Origin=own) == 200
    assert status_of(f"{address}upload", "POST", Origin=own) == 200
    forbidden = [
        *(status_of(url) for url in (f"{own}/", f"{own}/static/app.js", f"{address[:-2]}/", f"{address[:-1]}x/")),
        status_of(address, Host=f"other.example:{parts.port}"),
        *(status_of(address, Origin=origin) for origin in (other, "null", "http://127.0.0.1:1")),
        status_of(f"{address}upload", "POST"),
        status_of(f"{address}upload", "POST", Origin=other),
        status_of(f"{address}session/a/upload/b", "POST", Origin=own),
    ]
    assert set(forbidden) == {403}
    assert status_of(f"{address}static/../guard.py") == status_of(f"{address}report/page.html") == 404
    too_long = str(LIMITS["bytes in a file"] + 1)
    assert status_of(f"{address}upload", "POST", Origin=own, Content_Length=too_long) == 413
    listening = {
        one.laddr.ip for one in psutil.net_connections() if one.status == "LISTEN" and one.laddr.port == parts.port
    }
    assert listening == {"127.0.0.1"}


def test_a_websocket_needs_the_token_the_host_and_the_origin(address):
    parts = urlsplit(address)

    def opens(host, path, origin):
        sock = socket.create_connection((parts.hostname, parts.port))
        try:
            with connect(f"ws://{host}{path}websocket/", sock=sock, origin=origin):
                return True
        except InvalidStatus:
            return False

    own, other = parts.netloc, f"other.example:{parts.port}"
    assert opens(own, parts.path, f"http://{own}")
    assert not opens(own, "/", f"http://{own}")
    assert not opens(other, parts.path, f"http://{other}")
    assert not opens(own, parts.path, f"http://{other}")
    assert not opens(own, parts.path, None)


def test_a_file_past_the_limit_is_refused_in_words(user, tmp_path):
    with Path.open(path := tmp_path / "huge.csv", "wb") as file:
        file.truncate(LIMITS["bytes in a file"] + 1)
    user.upload(path)
    assert "The limit is 50,000,000 bytes in a file" in user.text("#refused")
