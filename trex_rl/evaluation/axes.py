"""The settings that a policy can be tried under, and the tests in which they have no effect."""

from collections.abc import Collection, Sequence

from trex_rl.envs.stage import Stage
from trex_rl.errors import BadInputError, unknown

Key = Sequence[str]
"""A path below `stage`, such as `("commands", "forward")`."""
TRAINING_KEYS = ("training", "initial_reward", "timesteps", "parent", "phase_in", "stands_from")


def check_axis(stage: Stage, key: Key) -> None:
    name = ".".join(["stage", *key])
    if key[0] in stage.task_class.policy_keys or key[0] in TRAINING_KEYS:
        raise BadInputError(
            f"The policy carries its {name} from training, so another value needs retraining. "
            "Give the values to trex-rl sweep."
        )
    if key[0] in Stage.model_fields.keys() - {"reward"}:
        raise BadInputError(f"{name} takes one value here.")


def only_tests(stage: Stage, names: Collection[str]) -> Stage:
    for name in names:
        if name not in stage.tests:
            raise BadInputError(unknown(f"{stage.name} test", name, stage.tests))
    tests = {name: changes for name, changes in stage.tests.items() if name in names}
    return stage.model_copy(update={"tests": tests})


def in_test(stage: Stage, test: str | None) -> Stage:
    return only_tests(stage, [test]).variants()[test] if test else stage


def why_idle(stage: Stage, test: str | None, key: Key) -> str | None:
    """Why the key's value changes nothing in this test, in words that follow the test's name."""
    name, changes = key[0], stage.tests.get(test or "", {})
    if name in changes:
        own = changes[name]
        if len(key) == 1 or not isinstance(own, dict) or key[1] in own:
            return "sets it itself"
    keys = dict(in_test(stage, test).task_settings())
    on_terrain = keys.get("terrain", "flat") != "flat" and keys.get("rough")
    if name == "friction" and keys.get("randomised") == 1:
        return "draws its own from stage.randomisation.friction"
    if name == "friction" and on_terrain and keys.get("terrain_friction"):
        return "has stage.terrain_friction instead"
    if name.startswith("push_") and not keys.get("pushed", keys.get("pushes", True)):
        return "has no pushes"
    if name.startswith("terrain_") and "terrain" in keys and not on_terrain:
        flat = keys["terrain"] == "flat"
        return "has no terrain" + " (stage.terrain=rough gives it one)" * flat
    if name == "terrain" and keys.get("rough") == 0:
        return "keeps to the floor"
    if name == "randomisation" and keys.get("randomised") == 0:
        return "has no randomised episodes"
    if name == "sensor_noise" and keys.get("noise") == 0:
        return "has no noise"
    return None
