"""The status page in headless Chromium. With SCREENSHOTS set to a folder, it leaves some there."""

import base64
import json
import os
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest
from support.api import NOT_NULL, Api
from support.daemon import eventually
from support.postgres import free_port
from support.programs import require_programs

MARKUP = "<img src=x onerror=alert(1)>&amp;\"'#?"
DAYS = [{"ds": f"2026-01-{day:02}"} for day in range(2, 16)]
TODAY = DAYS[-1]
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1360,880",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


class Browser:
    """As much of the WebDriver protocol as these tests need."""

    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}/session"
        wanted = {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": FLAGS},
            "goog:loggingPrefs": {"browser": "SEVERE"},
        }
        self.url += "/" + self.call("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]

    def call(self, path, body=None, method=None):
        data = None if body is None else json.dumps(body).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        request = urllib.request.Request(self.url + path, data, method=method)
        with direct.open(request, timeout=120) as reply:
            return json.load(reply)["value"]

    def open(self, address):
        self.call("/url", {"url": "about:blank"})
        self.errors()
        self.call("/url", {"url": f"http://{address}/"})

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.call("/execute/sync", {"script": script, "args": [selector]})

    def shows(self, selector, words):
        eventually(lambda: words in "\n".join(self.texts(selector)))

    def act(self, selector, action, **body):
        eventually(lambda: self.texts(selector))
        (element,) = self.call("/element", {"using": "css selector", "value": selector}).values()
        self.call(f"/element/{element}/{action}", body)

    def errors(self):
        return self.call("/se/log", {"type": "browser"})

    def screenshot(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            Path(folder, f"{name}.png").write_bytes(base64.b64decode(self.call("/screenshot")))


@pytest.fixture(scope="module")
def browser():
    require_programs("chromium", "chromedriver")
    port = free_port()
    command = ["chromedriver", f"--port={port}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as driver:
        try:
            next(line for line in driver.stdout if "started successfully" in line)
            session = Browser(port)
            yield session
            session.call("", method="DELETE")
        finally:
            driver.kill()


def orders(count):
    return b"id,customer,amount\n" + b"".join(b"%d,c%d,25\n" % (i, i) for i in range(count))


def bad_night(api):
    """Today's orders failed their audit, and two tables downstream are waiting."""
    steady = ["raw.customers", "raw.payments", "raw.products", "raw.refunds", "web.sessions"]
    late = ["mart.revenue", "report.finance"]
    for number, day in enumerate(DAYS):
        for table in [
            *steady,
            "web.clicks",
            *([*late, "web.searches", "fx.rates"] if day != TODAY else []),
        ]:
            api.EmitSignal(table=table, context=day, degraded=(table, number) == ("web.clicks", 11))
        if day != TODAY:
            api.publish("raw.orders", orders(900 + number * 20 + number % 7 * 60), context=day)
    api.EmitSignal(table="dim.regions")
    links = [("raw.orders", late[0]), ("raw.payments", late[0]), late]
    api.AddDependencies(dependencies=[{"upstream": a, "downstream": b} for a, b in links])
    bad = api.sealed("raw.orders", orders(1200) + b",c7,31\n,c9,12\n17,c3,48\n", context=TODAY)
    api.audit(bad, NOT_NULL, {"unique": {"columns": ["id"]}}, {"not_null": {"column": "amount"}})
    api.OpenSession(table="web.searches", context=TODAY)
    freshness = {"freshness": {"column": "at", "max_age": {"nanos": 1}}}
    api.ApplyContracts(contracts=[{"table": "fx.rates", "checks": [freshness]}])
    return [api.wait((table, TODAY), seconds=50) for table in (late[0], late[1], late[1], late[1])]


def test_it_leads_from_a_waiter_to_the_offending_rows_and_follows_the_repair(browser, daemon):
    api = Api(daemon)
    waits = bad_night(api)
    browser.open(daemon.http_address)
    browser.shows("tbody tr", "3report.finance ds=2026-01-15root cause raw.orders")
    assert browser.texts(".name a")[:3] == ["raw.orders", "fx.rates", "web.clicks"]
    eventually(lambda: browser.texts(".name .OVERDUE") not in ([], ["0 s overdue"]))
    browser.screenshot("status-page")

    browser.act("tbody td a", "click")
    browser.shows(".steps", "root cause raw.orders")
    browser.shows(".columns li", "mart.revenue")
    browser.screenshot("delay")

    browser.act(".steps li:has(.FAILED) a", "click")
    browser.shows(".check tr", "1202NULLc731")
    assert len(browser.texts(".chart rect")) == 13
    browser.screenshot("table")

    api.publish("raw.orders", orders(1200), context=TODAY)
    browser.shows(".steps li:first-child .READY", "ready")
    assert not browser.texts(".check")
    assert not browser.errors()
    assert not any(wait.done() for wait in waits)

    daemon.kill()
    browser.shows("#trouble:not([hidden])", "Not up to date")
    daemon.start()
    eventually(lambda: browser.texts("#trouble[hidden]"))


def test_users_text_stays_text(browser, daemon):
    api = Api(daemon)
    session = api.sealed(MARKUP, b"id,<b>\n,<script>alert(1)</script>\n", context={"<i>": MARKUP})
    api.audit(session, {"name": MARKUP, **NOT_NULL})
    browser.open(daemon.http_address)
    browser.shows(".name", MARKUP)
    browser.act(".row a.cell", "click")
    for place in ("h1", "h2", ".check code", ".steps", "title"):
        browser.shows(place, MARKUP)
    browser.shows(".check td", "<script>alert(1)</script>")
    assert not browser.texts("main img, main script, main b")
    assert not browser.errors()


def test_the_one_bad_table_of_5000_comes_first_and_any_can_be_found(browser, daemon):
    api = Api(daemon)
    for first in range(0, 5000, 250):
        names = [f"t{number:04}" for number in range(first, first + 250)]
        for call in [api.later("EmitSignal", table=name, context=TODAY) for name in names]:
            call.result()
    api.EmitSignal(table="t4321", context=TODAY, degraded=True)
    browser.open(daemon.http_address)
    browser.shows("nav", "5,000 tables")
    assert browser.texts(".name a")[:2] == ["t4321", "t0000"]
    browser.act(".pager a", "click")
    browser.shows(".pager", "101 to 200 of 5,000")
    browser.act("#find", "value", text="T4999")
    eventually(lambda: browser.texts(".name a") == ["t4999"])


def test_a_token_is_the_password(browser, start_daemon, daemon, tmp_path):
    file = tmp_path / "access.toml"
    token = daemon("token", "create", "ops", "--file", file, "--write", "*").expect(0).out.strip()
    guarded = start_daemon(f'access.file = "{file}"')
    Api(guarded, token).EmitSignal(table="sales")
    browser.open(f"anyone:{token}@{guarded.http_address}")
    browser.shows(".name", "sales")
