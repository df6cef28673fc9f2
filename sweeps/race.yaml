# From nothing to a runner as soon as can be, with no balancing first and no walk.
defaults: [default]

algorithm: ppo
stage: locomotion
locomotion.ppo:
  timesteps: 1000000
  stage.training: {speed: [3, 5], episode_steps: 400}
