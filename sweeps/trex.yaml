# PPO through the three T-Rex stages, for the targets in docs/results.md.
defaults: [full]

algorithm: ppo
seed: range(3)
evaluation.during: 0
