"""`trex-rl view --web`, in a real browser."""

import re
import shutil
import signal
import socket
from contextlib import contextmanager

import psutil
import pytest
import viser
from helpers import ROOT, finish, kill_tree, start, wait_for
from playwright.sync_api import expect, sync_playwright
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from trex_rl.evaluation.web.server import LocalServer


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(
            executable_path=chromium, args=[only_loopback, "--enable-unsafe-swiftshader"]
        )
        yield browser
        browser.close()


@contextmanager
def serving(*arguments):
    process = start("view", *arguments, "--web", "--port", 0, env={"MUJOCO_GL": "disable"})
    try:
        yield process, re.search(r"http://\S+", process.stdout.readline())[0]
    finally:
        kill_tree(process)


@contextmanager
def opened(browser, address):
    """Small, since without a GPU every pixel costs. It may reach only the viewer."""
    page, problems = browser.new_page(viewport={"width": 640, "height": 640}), []
    page.set_default_timeout(60_000)
    own = ("data:", "blob:", address, address.replace("http", "ws"))
    page.on("pageerror", lambda error: problems.append(str(error)))
    for event in ("request", "websocket"):
        page.on(event, lambda each: each.url.startswith(own) or problems.append(each.url))
    page.goto(f"{address}/?fixedDpr=0.1")
    yield page
    page.close()
    assert problems == []


def seconds(page):
    return float(page.locator("#status").inner_text().split()[0])


def speeds(page):
    found = re.search(r"(\S+) ahead (\S+) left (\S+) turn actual", page.inner_text("#status"))
    return [float(each) for each in found.groups()]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).dispatch_event("click")


def control(page, label):
    return page.locator(f'div:has(input):has(label:has-text("{label}"))').last.locator("input").last


def choose(page, label, option):
    page.get_by_label(label, exact=True).first.click()
    page.get_by_role("option", name=option).first.click()


@pytest.mark.system
def test_the_robot_follows_the_browser_and_waits_when_it_goes(browser):
    with serving("pretrained", "stage=go1") as (process, address):
        with opened(browser, address) as page:
            control(page, "Push, m/s").fill("4")  # Early, since the page throttles what is typed.
            for wanted in (1.0, -0.6):
                control(page, "Ahead, m/s").fill(str(wanted))
                expect(page.locator("#status")).to_contain_text(f"{wanted:+.1f} ahead +0.0 left")
                wait_for(lambda wanted=wanted: abs(speeds(page)[0] - wanted) < 0.15, process, 60)
            expect(page.locator("#terms")).to_contain_text("angular")

            press(page, "Pause")
            expect(page.locator("#status")).to_contain_text("paused")
            paused_at = seconds(page)
            press(page, "Left")
            press(page, "Step")
            expect(page.locator("#status")).to_contain_text(f"{paused_at + 0.02:.2f} s")
            assert speeds(page)[1] >= 0.2  # One step of it, in the mean over a stride.

            choose(page, "Terrain", "stairs")
            expect(page.locator("#status")).to_contain_text("0.00 s, paused")
            control(page, "Ahead, m/s").fill("0.25")
            press(page, "Play")
            left_at = wait_for(lambda: seconds(page), process, 60)
            sockets = psutil.Process(process.pid).net_connections()
            assert {end.ip for each in sockets for end in (each.laddr, each.raddr) if end} == {
                "127.0.0.1"
            }
        assert "ssh -N -L" in process.stdout.readline()
        assert "The browser has gone" in process.stdout.readline()
        with opened(browser, address) as page:
            assert seconds(page) >= left_at
            expect(control(page, "Ahead, m/s")).to_have_value("0.25")
        process.send_signal(signal.SIGINT)
        finish(process, 130)


@pytest.mark.system
def test_it_switches_between_a_sweeps_trials_and_survives_a_damaged_one(browser, tmp_path):
    sweep = shutil.copytree(ROOT / "tests/released/18e4230", tmp_path / "sweep")
    (sweep / "trials/sac-go1-s0-29fd369b/policy.onnx").write_text("damaged")
    (trial,) = sweep.glob("trials/ppo-go1-*")
    with serving(trial) as (_, address), opened(browser, address) as page:
        press(page, "Pause")
        choose(page, "Trial", "go1: sac")
        expect(page.get_by_text("not a usable ONNX file")).to_be_visible()
        choose(page, "Trial", "joystick: ppo")
        expect(page.locator("#status")).to_contain_text("0.00 s")
        press(page, "Step")
        expect(page.locator("#terms")).to_contain_text("off_beat")


def test_a_busy_port_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on port {port}" in cli("view", "--web", "--port", port, expect=2).err


def test_only_the_viewers_own_page_is_served_and_nothing_can_be_shared(monkeypatch):
    monkeypatch.setattr("viser._viser.ViserTunnel", lambda *_: pytest.fail("it opened a tunnel"))
    server = LocalServer(0)
    address, protocols = f"ws://127.0.0.1:{server.get_port()}", [f"viser-v{viser.__version__}"]
    try:
        assert server.request_share_url() is None
        with connect(
            address, origin="http://localhost:1", subprotocols=protocols, proxy=None
        ) as own:
            assert own.recv(30)
        other = connect(address, origin="https://site.example", subprotocols=protocols, proxy=None)
        with other, pytest.raises(ConnectionClosed):
            other.recv(30)
    finally:
        server.stop()
