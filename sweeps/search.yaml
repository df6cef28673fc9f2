# Which of PPO's settings learn to balance soonest? 20 draws on a short budget, then confirmation.
algorithm: ppo
stage: balance
seed: 0
timesteps: 200000
evaluation.during: 0

ppo:
  lr: tag(log,interval(1e-4,5e-3))
  noise: tag(log,interval(0.03,0.4))
  gae_lambda: interval(0.5,0.98)
  target_kl: tag(log,interval(0.005,0.2))
  rollout_length: 4,8,16

search: {trials: 20, confirm: 2, confirm_seeds: 5}
