"""PPO, SAC and TD3 as RLlib algorithms, on the same `Trainer` as everything else."""

from trex_rl.rllib.algorithm import PPO, SAC, TD3
from trex_rl.rllib.config import PPOConfig, SACConfig, TD3Config
from trex_rl.runtime.ray_startup import start_ray

__all__ = ["PPO", "SAC", "TD3", "PPOConfig", "SACConfig", "TD3Config", "start_ray"]
