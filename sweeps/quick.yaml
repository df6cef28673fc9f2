# The default sweep's PPO with a little more time, tuned for the T-Rex targets in docs/results.md.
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
  # More starts and sharper turns, so that it learns to speed up and to steer, as a hunter must.
  stage.training: {episode_steps: 360, bearing: 100, swerve: 35}
  stage.reward: {progress: 1.0, speed: 2.2, relative_error: -3.2, off_beat: -8, heading: -3.5}
hunting.ppo:
  timesteps: 1200000
  horizon_growth: 1.5
  stage.training: {episode_steps: 600, reach: [0.22, 0.45]}
  stage.reward: {fall: -340, bite: 200, alive: -2, approach: 1.7, turn: 1, heading: -2, head_high: -1.2}
