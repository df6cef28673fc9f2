# PPO on the T-Rex's own physics: the recipe of the shipped balancer and hunter.
defaults: [full]

algorithm: ppo
seed: range(3)
evaluation.during: 0
