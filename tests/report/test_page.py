"""The report, read as text and in a real browser."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from sklearn_traffic import apply_inventory, make_report
from sklearn_traffic.cli import main
from sklearn_traffic.datasets import make_traffic
from sklearn_traffic.report import example_fleet, example_inventory

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(2)>',
    "{{ 7*7 }} & \x1b[2J",
    "x" * 300,
]


def links(names, days=60):
    made = {
        name: make_traffic(days, step="1h", level=1e9 * (k + 1), random_state=k)
        for k, name in enumerate(names)
    }
    frame = pd.DataFrame(made)
    frame.attrs["units"] = dict.fromkeys(names, "bit/s")
    return frame


@pytest.fixture(scope="module")
def example():
    frame = example_fleet()
    frame.attrs["units"] = dict.fromkeys(frame, "bit/s")
    traffic, settings = apply_inventory(frame, example_inventory())
    return make_report(traffic, **settings)


def test_the_page_opens_with_what_needs_action(example):
    assert example.actions[["topic", "link"]].drop_duplicates()[:4].to_numpy().tolist() == [
        ["Full now", "Backbone north"],
        ["Filling", "Exchange"],
        ["Over commit", "Transit"],
        ["Incidents", "Branch office"],
    ]
    assert (
        example.html.index("Traffic stopped")
        < example.html.index("<table>")
        < example.html.index("<svg")
    )
    assert "Its history is too short" in example.html


def test_what_cannot_be_judged_is_on_the_page_with_its_reason():
    frame = links(["a", "b"]).assign(empty=np.nan)
    html = make_report(frame).html
    assert html.count("No speed was given") >= 2
    assert "It has no values." in html
    assert "too far to tell a bill" in make_report(frame[["a"]].resample("1D").mean(), 1e10).html


def test_a_mistake_in_the_settings_stops_the_report():
    with pytest.raises(ValueError, match="matches no link"):
        make_report(links(["a"]), "10G", commit={"typo": "1G"})


def test_the_command_takes_an_inventory_and_keeps_its_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    links(["ae1 in", "ae1 out"]).to_csv("in.html")
    (tmp_path / "links.csv").write_text("link,name,speed,commit\nae1,Transit,2G,1G\n")
    options = ["report", "in.html", "--unit", "bit/s", "--inventory", "links.csv"]
    assert "is the input file" in CliRunner().invoke(main, [*options, "-o", "in.html"]).stderr
    result = CliRunner().invoke(main, options)
    assert "Full now: Transit out." in result.stdout
    assert "Over commit: Transit." in result.stdout
    assert ">Transit in</a>" in (tmp_path / "report.html").read_text()


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def opened(browser, report, path, width):
    report.save(path)
    page, events = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("dialog", lambda dialog: events.append(dialog.dismiss()))
    page.goto(path.as_uri())
    return page, events


def test_in_a_browser_the_table_sorts_and_nothing_is_fetched(browser, example, tmp_path):
    page, events = opened(browser, example, tmp_path / "report.html", 1200)
    names = page.locator("tbody th")
    page.get_by_role("button", name="Link").click()
    assert names.all_inner_texts() == sorted(names.all_inner_texts())
    for first in ("Backbone north", "New customer"):
        page.get_by_role("button", name="Busy hour").click()
        assert names.first.inner_text() == first
    assert page.locator("#link-0 svg").count() == 3
    assert events == []


def test_on_a_phone_names_stay_text_and_the_page_fits(browser, tmp_path):
    report = make_report(links(HOSTILE), "2G", title="<b>Q3</b>")
    page, events = opened(browser, report, tmp_path / "report.html", 360)
    shown = {name.replace("\x1b", r"\x1b") for name in HOSTILE}
    assert set(page.locator("tbody th").all_inner_texts()) == shown
    assert page.locator("h1").inner_text() == "<b>Q3</b>"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert not re.search(r"\bnan\b|NaT|None\b(?!\.)", page.inner_text("body"))
    assert events == []


def test_what_could_not_be_judged_is_listed_with_its_reason():
    traffic = make_traffic(days=2, random_state=0).to_frame("uplink (bit/s)")
    topics = [sentence.partition(": ")[0] for sentence in make_report(traffic).unjudged]
    assert topics == [f"No {topic} for uplink (bit/s)" for topic in ("capacity", "bill", "alarms")]
