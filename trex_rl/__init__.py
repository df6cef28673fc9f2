"""Sweeps of reinforcement learning on legged bodies. Importing registers the environments."""

import gymnasium

for _name, _stage in {
    "Balance": "balance",
    "Locomotion": "locomotion",
    "Hunting": "hunting",
    "Walk": "walk",
    "Go1Joystick": "go1",
}.items():
    gymnasium.register(
        f"TRexRL/{_name}-v0",
        entry_point="trex_rl.envs.adapters:SingleEnv",
        vector_entry_point="trex_rl.envs.adapters:BatchedEnv",
        max_episode_steps=1000,
        kwargs={"stage": _stage},
    )
