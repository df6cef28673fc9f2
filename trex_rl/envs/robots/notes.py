"""What a robot's file says that MuJoCo has no place for. It travels in the model, as a text."""

from typing import Self

import mujoco
from pydantic import BaseModel

NAME = "trex_rl"


class Notes(BaseModel):
    from_urdf: bool = False
    speeds: dict[str, float] = {}
    """Each joint's `velocity`."""
    unusable_efforts: dict[str, float] = {}
    """The `effort` of the joints whose torque limit is an estimate."""
    without_range: list[str] = []
    """Joints whose `lower` and `upper` were left equal."""
    fused: dict[str, str] = {}
    """The body that each fixed link has become a part of."""
    doubts: list[str] = []
    format_1: bool = False
    """A stored trial's. It is read as it was then, because its policy knows no other robot."""

    @classmethod
    def of(cls, model: mujoco.MjModel) -> Self:
        index = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_TEXT, NAME)
        if index < 0:
            return cls()
        start = model.text_adr[index]
        return cls.model_validate_json(model.text_data[start : start + model.text_size[index] - 1])

    def write(self, spec: mujoco.MjSpec) -> None:
        text = spec.text(NAME) or spec.add_text(name=NAME)
        text.data = self.model_dump_json(exclude_defaults=True)


def listed(names: list[str], most: int = 6) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
