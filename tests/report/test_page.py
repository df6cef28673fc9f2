"""The page in a real browser: from a file and served, wide and on a phone."""

import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from helpers import need_gl
from made_up import results, serving, stored
from playwright.sync_api import expect, sync_playwright

from trex_rl.envs.stage import Bound
from trex_rl.experiment.storage.lock import driver_lock
from trex_rl.files.store import Store
from trex_rl.report import watch
from trex_rl.report.comparison import compare
from trex_rl.report.page import render_page
from trex_rl.report.publish import publish

MARKUP = [
    '</script><script>document.title="changed"</script>',
    "<b>bold</b> & <a href='x'>link</a>",
    "{{ 7 * 7 }}",
]
PHONE, WIDE = 390, 1280
LOW, HIGH = [1, 2, 3, 4, 5], [11, 12, 13, 14, 15]
pytestmark = pytest.mark.system
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium,
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        yield browser
        browser.close()


@contextmanager
def opened(browser, address, width=PHONE):
    """Draws every plot. At the end the page must have had no error, and must fit the width."""
    page = browser.new_page(viewport={"width": width, "height": 900}, has_touch=width == PHONE)
    problems, own = [], ("file:", "data:", "blob:", "http://127.0.0.1:")
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
    page.goto(address.as_uri() if isinstance(address, Path) else address)
    for plot in page.locator(".plot").all():
        plot.scroll_into_view_if_needed()
        plot.locator(".main-svg").first.wait_for()
    yield page
    assert problems == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()


def linked_files(page):
    links = page.eval_on_selector_all("a:not([href^='#'])", "links => links.map(a => a.href)")
    return {Path(url2pathname(urlsplit(link).path)) for link in links}


def rows_of(table):
    return [" ".join(row.split()) for row in table.locator("tr:visible").all_inner_texts()[1:]]


@pytest.mark.parametrize("width", [WIDE, PHONE])
def test_a_real_sweeps_report_draws_plays_and_links_with_no_network(browser, smoke, width):
    need_gl()
    with opened(browser, smoke[0] / "report.html", width) as page:
        assert page.locator("#answers .answer").count() == 3
        assert page.locator(".plot").count() >= 3 * 3
        assert page.locator("video").count() == 9
        page.locator("select").first.select_option(index=0)
        page.wait_for_function(
            "[...document.querySelectorAll('video')].every(video => video.videoWidth == 160)"
        )
        assert page.locator("video").first.get_attribute("src") == (
            page.locator("option").first.get_attribute("value")
        )
        assert len(set(page.eval_on_selector_all("option", "all => all.map(o => o.value)"))) == 18
        commands = page.locator("code").all_text_contents()
        assert len(commands) == 18
        assert all("evaluation.episodes=2" in command for command in commands)
        files = linked_files(page)
        assert len(files) == 3 * 18 + 1
        assert all(file.is_file() for file in files)
        chain = page.locator("#terms-3 .plot").first.locator(".annotation-text")
        assert chain.all_text_contents() == ["balance", "locomotion", "hunting"]


def test_a_sweep_in_progress_tells_running_from_waiting(browser, tmp_path):
    store = stored(
        tmp_path,
        results("a", [5, "running", "unfinished"], tmp_path, budget=2000),
        results("a", ["unfinished"], tmp_path, stage="later"),
    )
    with driver_lock(store):
        publish(store)
    with opened(browser, tmp_path / "report.html") as page:
        top = page.inner_text("#top")
        assert "4 trials: 1 done, 1 running, 2 waiting. Written 20" in top
        assert page.locator("#answers .answer").last.inner_text() == "later\nNot started."
        assert "running 1,000 of 2,000 1:40, 1:40 left" in rows_of(page.locator(".trials"))[1]


def test_failures_blocks_gates_and_budgets_show(browser, tmp_path):
    gate = {"survival_rate": Bound(min=0.8)}
    broken = results("broken", [9, "failed"], tmp_path, {"survival_rate": 1}, gate=gate)
    broken[1].state.error = "The toy broke."
    blocked = results("broken", ["unfinished"], tmp_path, stage="later", parent=broken[1].record.id)
    tied = [
        results(name, [3, 4], tmp_path, {"survival_rate": 1}, gate=gate, budget=budget)
        for name, budget in (("a", 1000), ("b", 2500))
    ]
    tied[1][0].record.continues = tied[0][0].record.id
    behind = results("c", [1, 2], tmp_path, {"survival_rate": 1}, gate=gate, budget=1000)
    behind[0].metrics["survival_rate"] = 0
    publish(stored(tmp_path, broken, *tied, behind, blocked))
    with opened(browser, tmp_path / "report.html") as page:
        ranking = rows_of(page.locator(".ranking").first)
        assert [row.split()[0] for row in ranking] == ["#1", "#1", "#3", "-"]
        assert ranking[2].startswith("#3 ppo name=c 1.5 4 of 4 2 1/2 1k steps")
        text = page.inner_text("main")
        for words in (
            "survival_rate at least 0.8", "The budgets differ", "failed\tThe toy broke.",
            f"blocked\t{broken[1].record.id} failed", f"continues {tied[0][0].record.id}",
            "Scroll sideways",
        ):  # fmt: skip
            assert words in text
        faults = page.locator("#top a[href='#troubles']").inner_text()
        assert faults == "1 trial failed; 1 trial missed the gate; 1 trial blocked."
        page.click("#top a[href='#trials']")
        expect(page.locator("#trials h2")).to_be_in_viewport()


def test_a_search_of_many_settings_leads_to_its_winner(browser, tmp_path):
    def drawn(index, scores, role):
        values = {"ppo.lr": 10 ** (-index / 8), "ppo.clip": index * 7 % 25 / 100} if index else {}
        return results(str(index), scores, tmp_path, values=values, swept=list(values), role=role)

    finalists = [*drawn(24, HIGH, "confirm"), *drawn(0, LOW, "confirm")]
    for result in finalists:
        result.state.start_metrics = {"episode_length": 0.5}
    publish(stored(tmp_path, *(drawn(n, [n], "search") for n in range(1, 25)), finalists))
    with opened(browser, tmp_path / "report.html") as page:
        assert page.inner_text(".answer.won").startswith("balance\nConfirmed winner")
        assert page.inner_text("kbd") == f"trex-rl sweep sweep={tmp_path}/best.yaml"
        assert tmp_path / "best.yaml" in linked_files(page)
        ranking = rows_of(page.locator(".ranking").first)
        assert ranking[1].startswith("#2 ppo (default) 3 ")
        assert ranking[2].startswith("- the starting policy 0.5 ")
        bars = page.locator("#effects-1 .plot").first
        assert bars.evaluate("plot => plot.data[0].y") == ["ppo.lr", "ppo.clip"]
        page.click("#stage-1 summary")
        assert len(rows_of(page.locator("#stage-1 details"))) == 20
        page.get_by_text("Showing 20 of 24 settings").click()
        assert len(rows_of(page.locator("#stage-1 details"))) == 24


def test_several_sweeps_with_many_settings_scroll_and_save_on_a_phone(browser, cli, tmp_path):
    for name, scores in (("one", range(5)), ("two", range(5, 10))):
        folder = tmp_path / name
        publish(stored(folder, *(results(str(score), [score], folder) for score in scores)))
    cli("report", "one", "two", "--to", "pages/both.html")
    with opened(browser, tmp_path / "pages/both.html") as page:
        assert linked_files(page) == {tmp_path / name / "results.csv" for name in ("one", "two")}
        assert "Only the first 8 of the 10 settings" in page.inner_text("#learning-1")
        plot = page.locator("#learning-1 .plot").first
        names = plot.locator(".legendtext").all_text_contents()
        assert names == [f"ppo name={score}" for score in range(9, 1, -1)]

        plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
        box, before = plot.locator(".nsewdrag").bounding_box(), page.evaluate("scrollY")
        x, y, touch = box["x"] + 50, box["y"] + 150, page.context.new_cdp_session(page)
        for kind, step in (("touchStart", 0), *(("touchMove", step) for step in range(1, 8))):
            point = {"x": x + 4 * step, "y": y - 20 * step}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        page.wait_for_function(f"scrollY > {before} + 50")
        assert plot.evaluate("plot => plot.layout.yaxis.autorange")

        with page.expect_download() as download:
            page.locator("#learning-1 button").first.click()
        assert download.value.suggested_filename == "balance-learning.svg"
        assert "ppo name=9" in download.value.path().read_text()


def test_a_watched_page_follows_the_sweep_and_keeps_its_place(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "FRESH_SECONDS", 0)
    store = stored(tmp_path, results("a", HIGH, tmp_path), results("b", ["unfinished"], tmp_path))
    with serving(store) as (host, port), opened(browser, f"http://{host}:{port}/", WIDE) as page:
        assert "Not finished" in page.inner_text("#answers")
        page.evaluate("window.sameVisit = true")
        stored(tmp_path, results("a", HIGH, tmp_path), results("b", LOW, tmp_path))
        expect(page.locator("#answers")).to_contain_text("Winner: ppo name=a")
        plot = page.locator("#learning-1 .plot").first
        plot.scroll_into_view_if_needed()
        expect(plot.locator(".legendtext")).to_have_count(2)
        assert page.evaluate("window.sameVisit")
        page.evaluate("void (window.fetch = () => Promise.reject())")
        expect(page.locator("#lost")).to_be_visible()
    assert not store.exists("report.html")


def with_videos(made):
    for result in made:
        result.folder.write("video.mp4", b"A browser need not play it.")
    return made


def assert_the_picker_names_the_video(page):
    picked = page.locator("select").first.input_value()
    assert page.locator("video").first.get_attribute("src") == picked


def test_an_update_leaves_the_focus_the_selection_and_the_picks(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "FRESH_SECONDS", 0)
    first = with_videos(results("a", HIGH, tmp_path))
    store = stored(tmp_path, first, results("b", [1, "running"], tmp_path))
    with serving(store) as (host, port), opened(browser, f"http://{host}:{port}/", WIDE) as page:
        page.locator("select").first.select_option(index=0)
        picked = page.locator("select").first.input_value()
        page.locator("#trials summary").first.click()
        page.locator("#trials summary").nth(1).focus()
        page.evaluate("getSelection().selectAllChildren(document.querySelector('#trials code'))")
        page.evaluate("window.focused = document.activeElement")
        expect(page.locator("#faults")).to_have_count(0)
        broken = results("b", [1, "failed"], tmp_path)
        broken[1].state.error = "It broke."
        stored(tmp_path, first, broken)
        expect(page.locator("#faults")).to_have_text("1 trial failed.")
        assert page.evaluate("focused.matches('summary') && document.activeElement === focused")
        assert page.evaluate("getSelection().toString()") == first[0].record.command
        assert page.locator("select").first.input_value() == picked
        assert_the_picker_names_the_video(page)
        followed = page.inner_text("#stage-1") + page.inner_text("#troubles")
        page.reload()
        assert page.inner_text("#stage-1") + page.inner_text("#troubles") == followed


def test_after_back_the_picker_names_the_video_that_plays(browser, tmp_path):
    publish(stored(tmp_path, with_videos(results("a", HIGH, tmp_path))))
    with opened(browser, tmp_path / "report.html", WIDE) as page:
        page.locator("select").first.select_option(index=0)
        page.goto("about:blank")
        page.go_back()
        page.locator(".main-svg").first.wait_for()
        assert_the_picker_names_the_video(page)


def test_on_a_phone_tables_keep_their_first_column_and_commands_wrap(browser, tmp_path):
    command = "trex-rl train " + " ".join(f"stage.reward.term{n}=0.001" for n in range(100))
    publish(stored(tmp_path, results("a long name " * 3, HIGH, tmp_path, command=command)))
    with opened(browser, tmp_path / "report.html") as page:
        page.locator("#trials summary").first.click()
        for box in page.locator(".scroll").all():
            box.evaluate("box => box.scrollLeft = box.scrollWidth")
            first = box.locator("td").first.bounding_box()
            assert 0 <= first["x"] < first["x"] + first["width"] < PHONE / 2
        code = page.locator("#trials code").first.bounding_box()
        assert first["x"] + first["width"] <= code["x"] < code["x"] + code["width"] <= PHONE


def test_the_page_draws_no_returns_of_different_reward_weights(browser, tmp_path):
    made = [
        results(str(weight), LOW, tmp_path, objective="distance_covered", reward={"alive": weight})
        for weight in (1, 100)
    ]
    publish(stored(tmp_path, *made))
    with opened(browser, tmp_path / "report.html", WIDE) as page:
        assert "The reward weights differ" in page.inner_text("#learning-1")
        titles = set(page.locator("#learning-1 .ytitle").all_text_contents())
        assert titles == {"distance covered, evaluated", "episode length"}


def test_users_text_stays_text_in_the_page(browser, tmp_path):
    made = [
        result
        for text in MARKUP
        for result in results(text, [1, 2, "failed"], tmp_path, command=text)
    ]
    made[-1].state.error = MARKUP[0]
    store = stored(tmp_path, made)
    store.write("report.html", render_page(compare(made), [store], Store(tmp_path)))
    with opened(browser, tmp_path / "report.html", 800) as page:
        assert page.title() != "changed"
        assert set(page.locator("code").all_text_contents()) == set(MARKUP)
        assert page.locator("#effects-1 .xtick").all_text_contents() == MARKUP
        names = page.locator(".plot").first.locator(".legendtext").all_text_contents()
        assert [name.replace(" ", "") for name in names] == [
            f"pponame={text}".replace(" ", "") for text in MARKUP
        ]
