"""The CPU seconds that `trex-rl view --web` takes for a simulated second, with a browser open.

python -m benchmarks.web_viewer pretrained stage=locomotion [--picture viewer.png]
"""

import argparse
import shutil
import time

from playwright.sync_api import sync_playwright

from trex_rl.cli.policy_source import policy_source
from trex_rl.evaluation.playback import Playback
from trex_rl.evaluation.video import Scene
from trex_rl.evaluation.web.server import HOST, LocalServer
from trex_rl.evaluation.web.viewer import Viewer

SECONDS = 4
FLAGS = [f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}", "--enable-unsafe-swiftshader"]


class Counting(Playback):
    simulated = 0.0

    def advance(self) -> bool:
        self.simulated += self.dt
        return super().advance()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture")
    options, arguments = parser.parse_known_args()
    source = None if "=" in arguments[0] else arguments.pop(0)
    config, policy = policy_source(source, arguments, [])
    scene = Scene(config.stage, policy)
    playback, server = Counting(scene), LocalServer(0)
    viewer = Viewer(server, {"": lambda: scene}, playback)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 1000, "height": 700})
        page.set_default_timeout(120_000)
        page.goto(f"http://{HOST}:{server.get_port()}")
        page.locator("#status").wait_for()
        while not playback.simulated:
            viewer.frame()
        began, used = time.monotonic(), time.process_time()
        while playback.simulated < SECONDS:
            viewer.frame()
        print(
            f"A simulated second took {(time.process_time() - used) / SECONDS:.2f} CPU seconds, "
            f"and {(time.monotonic() - began) / SECONDS:.2f} by the clock."
        )
        if options.picture:
            page.locator(".mantine-Notification-closeButton").dispatch_event("click")  # No GPU.
            page.wait_for_timeout(5000)
            page.screenshot(path=options.picture)
        browser.close()
    server.stop()


if __name__ == "__main__":
    main()
