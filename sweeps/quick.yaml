# The default sweep's PPO with a little more time, which comes near the T-Rex targets in docs/results.md.
defaults: [default]

algorithm: ppo
seed: range(5)
evaluation: {episodes: 100, during: 0}
balance.ppo:
  # Steps come first, or some seeds find them too late to catch a shove.
  stage.initial_reward: {off_beat: -2.5, foot_low: -8, alive: 2.4, drift: -0.5}
  stage.reward: {drift: -2.5, lifted: -1.5, off_beat: -0.6, alive: 1.8}  # or it marches on the spot
  stage.training.push_interval: [0.7, 3.5]
  # A short horizon learns fast, and a longer one then sees the fall that follows a shove.
  horizon_growth: 2
  final_gae_lambda: 0.9
locomotion.ppo:
  timesteps: 1500000
  stage.training.episode_steps: 360  # more starts, so that it learns to speed up, as a hunter must
  stage.reward: {progress: 0.8, speed: 2.2, relative_error: -3.2, off_beat: -8}
hunting.ppo:
  timesteps: 1200000
  horizon_growth: 1.5
  stage.training: {episode_steps: 520, reach: [0.2, 0.42]}
  stage.reward: {fall: -240, bite: 200, alive: -2, approach: 1.7, turn: 1, head_high: -1.2}
