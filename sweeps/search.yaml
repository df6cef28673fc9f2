# Which of PPO's settings bring the shipped runner's mouth to the prey soonest?
# The best of 20 draws then meets the default on fresh seeds.
algorithm: ppo
stage: hunting
init_from: pretrained
seed: 0
timesteps: 120000
evaluation.during: 0
stage.training.prey: still
stage.objective: min_prey_distance  # so short a budget ends before most settings bite
stage.goal: min

ppo:
  lr: tag(log,interval(2e-4,4e-3))
  target_kl: tag(log,interval(0.02,0.4))
  warm_noise: interval(0.1,0.3)
  gae_lambda: interval(0.6,0.98)
  num_envs: 32,64,128
  minibatch_size: 256,512

search: {trials: 20, confirm: 1, confirm_seeds: 4}
