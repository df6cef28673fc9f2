"""A camera that follows a body."""

import copy
from typing import Any

import mujoco
import numpy as np
from PIL import Image, ImageDraw

from trex_rl.envs.overlay import Overlay


class Camera:
    def __init__(
        self, model: mujoco.MjModel, body: int, width: int = 480, height: int = 320
    ) -> None:
        # Multisampling and reflections triple the cost of software rendering.
        self._model = copy.copy(model)
        self._model.vis.quality.offsamples = 0
        self._model.vis.quality.shadowsize = 512
        self._model.vis.global_.offwidth, self._model.vis.global_.offheight = width, height
        self._renderer = mujoco.Renderer(self._model, height, width)
        self._renderer.scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        self._body = body
        self._view = mujoco.MjvCamera()
        self._height: float | None = None

    def shoot(self, data: mujoco.MjData, overlay: Overlay) -> np.ndarray:
        centre = data.subtree_com[self._body].copy()
        if overlay.ghost is not None:
            root = self._model.jnt_qposadr[self._model.body_jntadr[self._body]]
            centre[:2] += (overlay.ghost - data.qpos)[root : root + 2] / 2
        # A robot that gets up grows, so the camera may draw back and rise, but never returns.
        distance = 0 if self._height is None else self._view.distance
        frame_body(self._view, self._model, data, self._body)
        self._view.distance = max(self._view.distance, distance)
        self._height = max(self._height or -np.inf, 0.8 * centre[2])
        slack = 0.15 * self._view.distance  # A fixed height shows the bounce, but not a leap.
        self._view.lookat[:] = (
            *centre[:2],
            np.clip(self._height, centre[2] - slack, centre[2] + slack),
        )
        self._renderer.update_scene(data, self._view)
        for light in self._renderer.scene.lights[: self._renderer.scene.nlight]:
            if light.castshadow:  # Shadows are drawn only near their light.
                light.pos[:] = centre - 2 * self._view.distance * np.asarray(light.dir)
        overlay.draw(self._renderer.scene, self._model)
        image = Image.fromarray(self._renderer.render())
        size = max(8, image.width // 34)
        outline: dict[str, Any] = {"stroke_width": 1, "stroke_fill": "white"}  # For dark skies.
        draw = ImageDraw.Draw(image)
        draw.text((size, size // 2), overlay.caption, "black", font_size=size, **outline)
        return np.array(image)

    def close(self) -> None:
        self._renderer.close()


def frame_body(
    view: mujoco.MjvCamera, model: mujoco.MjModel, data: mujoco.MjData, body: int
) -> None:
    """From the side and a little ahead, far enough to show all of it."""
    own = model.body_rootid[model.geom_bodyid] == body
    offsets = np.linalg.norm(data.geom_xpos[own] - data.subtree_com[body], axis=1)
    view.distance = 2.7 * (offsets + model.geom_rbound[own]).max(initial=0.05)
    view.azimuth, view.elevation = 105, -12
