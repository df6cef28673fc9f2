"""Watch a policy or a bare model in MuJoCo's viewer or in a browser, or record it as an MP4.

trex-rl view pretrained stage=hunting
trex-rl view my_robot.xml --video falling.mp4
trex-rl view TRIAL --episode worst --video worst.mp4
trex-rl view SWEEP --web
"""

import argparse
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from trex_rl.cli.options import add_episode_choice, add_overrides
from trex_rl.cli.policy_source import warn_about_model
from trex_rl.cli.subject import Subject
from trex_rl.config.overrides import parse_override
from trex_rl.envs.robots.model_file import MODEL_ENDINGS, read_model
from trex_rl.errors import BadInputError
from trex_rl.evaluation.video import MAX_SECONDS, Scene, VideoError, record
from trex_rl.evaluation.window import show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "subject",
        nargs="?",
        metavar="POLICY or MODEL.xml",
        help="without one, the stage's body with zero actions",
    )
    add_overrides(parser)
    add_episode_choice(parser)
    shown = parser.add_mutually_exclusive_group()
    shown.add_argument(
        "--video", type=Path, metavar="FILE", help="write an MP4 of video.seconds, or of --episode"
    )
    shown.add_argument("--web", action="store_true", help="serve it to a browser, on loopback")
    parser.add_argument("--port", type=int, help="with --web; default: 8080, or the next free one")


def run(arguments: argparse.Namespace) -> int:
    source, overrides, model_file = arguments.subject, arguments.overrides, None
    if source and "=" in source and "://" not in source and not Path(source).exists():
        source, overrides = None, [source, *overrides]
    elif source and source.lower().endswith((*MODEL_ENDINGS, ".mjcf")):
        source, model_file = None, source
        read_model(model_file)
        with suppress(BadInputError):  # A model that cannot be trained can still be looked at.
            warn_about_model(model_file)
    file = arguments.video
    if file and (file.is_dir() or not file.parent.is_dir()):
        raise BadInputError(
            f"Cannot write {file}: "
            f"{'it is a folder' if file.is_dir() else 'its folder does not exist'}."
        )
    if model_file and (arguments.test or arguments.episode is not None):
        raise BadInputError("A bare model has no tests or episodes.")
    if arguments.port is not None and not arguments.web:
        raise BadInputError("--port goes with --web.")
    if arguments.web:
        _serve(source, model_file, overrides, arguments)
        return 0
    subject = Subject(source, overrides, arguments)
    scene, settings = _scene(subject, model_file, arguments), subject.config.video
    if file is None:
        show(scene)
        return 0
    timed = any(parse_override(text).key == "video.seconds" for text in overrides)
    if scene.episode is not None and not timed:
        settings = settings.model_copy(update={"seconds": MAX_SECONDS})
    try:
        file.write_bytes(record(scene, settings))
    except (VideoError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    print(f"Wrote {file}")
    return 0


def _scene(subject: Subject, model_file: str | None, arguments: argparse.Namespace) -> Scene:
    if model_file:
        return Scene(model_file=model_file)
    if arguments.episode is None:
        test, scene = arguments.test, subject.scene(arguments.test)
    else:
        test, scene = subject.episode(arguments.episode)
        print(f"Episode {scene.episode}{f' of the test {test}' if test else ''}", flush=True)
    subject.warn_if_idle([test])
    return scene


def _serve(
    source: str | None, model_file: str | None, overrides: list[str], arguments: argparse.Namespace
) -> None:
    from trex_rl.cli.policy_groups import trials_around
    from trex_rl.evaluation.web.server import check_port
    from trex_rl.evaluation.web.viewer import serve

    def scene_of(trial: str | None) -> Scene:
        return _scene(Subject(trial, overrides, arguments), model_file, arguments)

    check_port(arguments.port)
    trials = trials_around(source, overrides) if source else {"no policy": None}
    serve({name: partial(scene_of, trial) for name, trial in trials.items()}, arguments.port)
