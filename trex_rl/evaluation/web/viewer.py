"""Shows scenes in a browser, in real time. viser draws them there, so this needs no OpenGL."""

import html
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any, get_args

import mujoco
import numpy as np
import viser
from mjviser import ViserMujocoScene

from trex_rl.envs.camera import frame_body
from trex_rl.envs.overlay import ARROW_WIDTH
from trex_rl.envs.terrain import TerrainSettings
from trex_rl.errors import BadInputError
from trex_rl.evaluation.endings import CAUSES
from trex_rl.evaluation.playback import Playback
from trex_rl.evaluation.video import Scene
from trex_rl.evaluation.web.server import LocalServer

FRAME_SECONDS, PANEL_SECONDS, MEAN_SECONDS = 0.04, 0.2, 0.5
UNPAINTED = (0.5, 0.5, 0.5, 1)
TERRAINS = get_args(TerrainSettings.model_fields["terrain"].annotation)
STICKS = ("Ahead, m/s", "Left, m/s", "Turn, rad/s")
PUSHES = {"Ahead": (1, 0), "Back": (-1, 0), "Left": (0, 1), "Right": (0, -1)}
Scenes = Mapping[str, Callable[[], Scene]]
"""By name. Each is read only when it is chosen, and the first at once."""


def serve(scenes: Scenes, port: int | None) -> None:
    """Until Ctrl-C."""
    playback = Playback(next(iter(scenes.values()))())
    server = LocalServer(port)
    try:
        viewer = Viewer(server, scenes, playback)
        while True:
            viewer.frame()
    finally:
        server.stop()


class Viewer:
    """The browser's events wait in a queue, so that one thread does everything."""

    def __init__(self, server: viser.ViserServer, scenes: Scenes, playback: Playback) -> None:
        self._server, self._scenes, self._name = server, scenes, next(iter(scenes))
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._paused = self._watched = False
        self._due = self._panel_due = time.monotonic()
        self._load(playback)

    def frame(self) -> None:
        """Answers the browser until the next frame is due, and then plays that frame."""
        try:
            self._events.get(timeout=max(0, self._due - time.monotonic()))()
            self._draw()
            self._write_panel()
            return
        except Empty:
            pass
        steps = max(1, round(FRAME_SECONDS / self._playback.dt))
        # A late frame is made up for, but a long stall is not.
        self._due = max(self._due + steps * self._playback.dt, time.monotonic() - PANEL_SECONDS)
        watched = bool(self._server.get_clients())
        if self._watched and not watched:
            print("The browser has gone. The robot waits where it is.", flush=True)
        self._watched = watched
        if watched and not self._paused:
            for _ in range(steps):
                self._step()
            self._draw()
            if time.monotonic() >= self._panel_due:
                self._write_panel()

    def _load(self, playback: Playback) -> None:
        server, self._playback, self._last_end = self._server, playback, ""
        self._recent: deque[dict[str, float]] = deque(maxlen=1 + int(MEAN_SECONDS / playback.dt))
        server.scene.reset()
        server.gui.reset()
        server.gui.main_panel.dock_right()
        # In MuJoCo a geom's own colour wins over its material's, and in mjviser it does not.
        playback.model.geom_matid[(playback.model.geom_rgba != UNPAINTED).any(1)] = -1
        self._drawing = ViserMujocoScene(server, playback.model, num_envs=1)
        self._drawing.camera_tracking_enabled = True  # It moves the world under the robot.
        view = mujoco.MjvCamera()
        frame_body(view, playback.model, playback.data, playback.body)
        cameras: list[Any] = [client.camera for client in server.get_clients().values()]
        for camera in (server.initial_camera, *cameras):
            camera.position = view.distance * np.array([0.4, -1.0, 0.45])
            camera.look_at = np.zeros(3)
        self._add_controls()
        self._draw()
        self._write_panel()

    def _add_controls(self) -> None:
        gui, task = self._server.gui, self._playback.task
        if len(self._scenes) > 1:
            self._trial: Any = gui.add_dropdown(
                "Trial", list(self._scenes), initial_value=self._name
            )
            self._trial.on_update(self._later(self._choose_trial))
        self._status = gui.add_html("")
        buttons = gui.add_button_group("Time", ["Pause", "Step", "Play", "Restart"])
        buttons.on_click(self._later(self._control_time))
        self._sticks: list[Any] = []
        if task:
            for name, (low, high) in zip(STICKS, task.steering().T.round(1).tolist(), strict=True):
                stick = gui.add_slider(name, low, max(high, 0.1), 0.05, 0.0, visible=low < high)
                stick.on_update(self._later(self._steer))
                self._sticks.append(stick)
            self._strength = gui.add_slider("Push, m/s", 0.0, 4.0, 0.1, 0.8)
            gui.add_button_group("Push", list(PUSHES)).on_click(self._later(self._push))
        if task and isinstance(task.settings, TerrainSettings):
            self._terrain: Any = gui.add_dropdown(
                "Terrain", TERRAINS, initial_value=task.ground.kind
            )
            self._terrain.on_update(self._later(self._choose_terrain))
        self._terms = gui.add_html("")

    def _later(self, answer: Callable[[Any], None]) -> Callable[[viser.GuiEvent], Any]:
        """With the control's value as it was. What the server sets itself is no event."""

        async def queue(event: viser.GuiEvent) -> None:
            value, playback = event.target.value, self._playback
            if event.client_id is not None:
                self._events.put(lambda: answer(value) if playback is self._playback else None)

        return queue

    def _control_time(self, button: str) -> None:
        if button == "Restart":
            self._restart()
            for stick in self._sticks:
                stick.value = 0.0
            return
        self._paused = button != "Play"
        if button == "Step":
            self._step()

    def _restart(self) -> None:
        self._playback.restart()
        self._recent.clear()

    def _steer(self, _: float) -> None:
        player, task = self._playback.player, self._playback.task
        if player and task:
            task.steer(np.array([stick.value for stick in self._sticks]))
            player.timed = False

    def _push(self, side: str) -> None:
        if task := self._playback.task:
            (x, y), (ahead, left) = task.heading[0], self._strength.value * np.array(PUSHES[side])
            task.root_velocity[0, :2] += (ahead * x - left * y, ahead * y + left * x)

    def _choose_trial(self, name: str) -> None:
        if playback := self._opened(self._scenes[name]):
            self._name = name
            self._load(playback)
        else:
            self._trial.value = self._name

    def _choose_terrain(self, kind: str) -> None:
        scene, task = self._playback.scene, self._playback.task
        assert scene.stage
        assert task
        stage = scene.stage.model_copy(update={"terrain": kind, "rough": 1})
        if playback := self._opened(lambda: replace(scene, stage=stage)):
            self._load(playback)
        else:
            self._terrain.value = task.ground.kind

    def _opened(self, scene: Callable[[], Scene]) -> Playback | None:
        """What cannot be shown leaves the present scene playing."""
        try:
            return Playback(scene())
        except BadInputError as error:
            for client in self._server.get_clients().values():
                client.add_notification("Cannot show that", str(error), color="red")
            return None

    def _step(self) -> None:
        if not self._playback.advance():
            self._restart()
            if any(stick.value for stick in self._sticks):
                self._steer(0)
        player = self._playback.player
        if not (player and player.outcome):
            return
        self._recent.append({name: each[0] for name, each in player.outcome.terms.items()})
        if player.cause:
            self._last_end = f"Ended after {player.seconds:.4g} s: {CAUSES[player.cause]}."

    def _draw(self) -> None:
        self._drawing.update_from_mjdata(self._playback.data)
        for index, (start, vector, rgba) in enumerate(self._playback.overlay().arrows):
            self._server.scene.add_arrows(
                f"{self._drawing.fixed_bodies_frame.name}/arrow_{index}",
                np.array([[start, start + vector + 1e-6]]), rgba[:3], shaft_radius=ARROW_WIDTH,
                head_radius=2 * ARROW_WIDTH, head_length=4 * ARROW_WIDTH,
            )  # fmt: skip

    def _write_panel(self) -> None:
        self._panel_due, playback = time.monotonic() + PANEL_SECONDS, self._playback
        seconds = playback.player.seconds if playback.player else playback.data.time
        lines = [f"{seconds:.2f} s{', paused' * self._paused}", playback.overlay().caption]
        text = html.escape("\n".join(filter(None, [*lines, self._last_end])))
        self._status.content = f'<div id="status" style="{_TEXT}white-space:pre-line">{text}</div>'
        if self._recent:
            means = {n: np.mean([row[n] for row in self._recent]) for n in self._recent[-1]}
            self._terms.content = _bars(means)


_TEXT = "font-size:12px;padding:4px 12px;font-variant-numeric:tabular-nums;"


def _bars(terms: Mapping[str, Any]) -> str:
    reach = max(map(abs, terms.values()), default=0) or 1
    rows = (
        f'<tr><td>{html.escape(name)}<td align="right">{value:+.3f}<td width="45%">'
        f'<div style="height:8px;width:{abs(value) / reach:.0%};'
        f'background:{"#0072b2" if value > 0 else "#d55e00"}"></div>'
        for name, value in terms.items()
    )
    table = f'<table width="100%" style="line-height:1.1">{"".join(rows)}</table>'
    return f'<div id="terms" style="{_TEXT}"><b>Reward terms, a step</b>{table}</div>'
