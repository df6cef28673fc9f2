# The recipe of the shipped runner: one policy for every speed from a walk to a sprint.
defaults: [default]

algorithm: ppo
stage: balance,locomotion
evaluation: {episodes: 100, during: 0}
locomotion.speed: 7.5
locomotion.ppo:
  timesteps: 4000000
  stage.training.speed: [0.7, 7.7]
