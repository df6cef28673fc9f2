"""Show what stage=joystick works out of a robot's file, and what is doubtful.

trex-rl inspect my_robot.urdf
trex-rl inspect menagerie:unitree_go2 stage.kp=30 --picture standing.png
"""

import argparse
import math
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from PIL import Image

from trex_rl.cli.options import add_overrides
from trex_rl.config.overrides import spell
from trex_rl.config.request import Request
from trex_rl.envs.robots.bearings import spelled
from trex_rl.envs.robots.measuring import body_name, joint_name
from trex_rl.envs.robots.model_file import model_warnings
from trex_rl.envs.robots.servo_robot import ServoRobot
from trex_rl.envs.streams import Purpose, Streams
from trex_rl.envs.tasks.joystick import Joystick
from trex_rl.evaluation.video import Scene, VideoError, VideoSettings, record
from trex_rl.training.preflight import check_body

STILL = VideoSettings(enabled=True, seconds=1, fps=1, width=960, height=640)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="an MJCF or URDF, menagerie:NAME, trex or go1"
    )
    add_overrides(parser)
    parser.add_argument(
        "--picture", type=Path, metavar="FILE", help="draw it standing, with its feet marked"
    )


def run(arguments: argparse.Namespace) -> int:
    overrides = ["stage=joystick", f"stage.model={spell(arguments.model)}", *arguments.overrides]
    stage = Request(overrides, arguments.config_dir).only_config().stage
    with closing(stage.make(Streams.spawn(range(1), 0, Purpose.TRAINING), training=True)) as task:
        assert isinstance(task, Joystick)
        print(*_findings(task), sep="\n")
    doubts = [*model_warnings(stage.model_file), *check_body(stage)]
    print("\nDoubtful:" if doubts else "\nNothing is doubtful.", *doubts, sep="\n  ")
    if arguments.picture:
        try:
            _first_frame(record(Scene(stage), STILL)).save(arguments.picture)
        except (VideoError, OSError, ValueError) as error:
            print(f"Error: {error}", file=sys.stderr)
            return 1
        print(f"Wrote {arguments.picture}")
    return 0


def _findings(task: Joystick) -> Iterator[str]:
    assert isinstance(task.robot, ServoRobot)
    body, (low, high) = task.robot.anatomy, task.commands.ranges
    yield f"{body.mass:.3g} kg, standing {body.height:.2f} m high; size={body.size:.2f}"
    forward, _, up = body.bearings.upright
    turn = f"; stage.ahead={spelled(-forward)} turns it round" * body.bearings.ahead_is_chosen
    yield f"In its root's frame, it faces ahead={spelled(forward)} with up={spelled(up)}{turn}"
    gait, settings = task.robot.gait, task.settings
    # As the key takes it: before the cadence and the terrain have their say.
    hertz = settings.hertz or task.narrowness * body.gait.hertz[0] / (settings.cadence or 1)
    factor = gait.hertz[0] / hertz
    times = "" if math.isclose(factor, 1) else f", times {factor:.2g} for the cadence and terrain"
    yield f"Gait: hertz={hertz:.2f}{times}, with steps {100 * gait.lift[0]:.0f} cm high"
    yield (
        f"Commands: {low[0]:.2g} to {high[0]:.2g} m/s ahead, {high[1]:.2g} m/s sideways, "
        f"{high[2]:.2g} rad/s"
    )
    yield f"Control every {task.dt:g} s; physics steps of {task.model.opt.timestep:g} s in training"
    feet = [body_name(body.model, leg.foot) for leg in body.legs]
    width = max(map(len, [*feet, *body.names]))
    yield f"\n{'feet':{width}}  ahead   left   gait"
    for name, (ahead, left, _), phase in zip(feet, body.soles, gait.offsets, strict=True):
        yield f"{name:{width}} {ahead:6.2f} {left:6.2f} {phase:6.2f}"
    yield f"\n{'joints':{width}}   pose      kp     kd  action_range  torque  speed  mirror"
    reach = np.asarray(task.robot.servos.up)
    for index, name in enumerate(body.names):
        twin = "none"
        if body.mirror and task.symmetry:
            twins, signs = body.mirror[0]
            twin = ("+" if signs[index] > 0 else "-") + body.names[twins[index]]
        yield (
            f"{name:{width}} {body.angles[index]:z6.2f} {body.kp[index]:7.4g} "
            f"{body.kd[index]:6.3g} {reach[index]:13.2f} "
            f"{body.torque_limits[index]:7.4g} {body.motor_speeds[index]:6.3g}  {twin}"
        )
    for joint, (leader, _) in body.skeleton.followers.items():
        yield f"{joint_name(body.model, joint)} follows {joint_name(body.model, leader)}"
    for name, hold in body.held.items():
        yield f"{name} is held at {hold.angle:z.2f}, with kp={hold.kp:.4g} and kd={hold.kd:.3g}"


def _first_frame(video: bytes) -> Image.Image:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "still.mp4")).write_bytes(video)
        with closing(imageio_ffmpeg.read_frames(str(file))) as frames:
            return Image.frombytes("RGB", next(frames)["size"], next(frames))
