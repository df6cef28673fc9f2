# All three algorithms on the three T-Rex stages, each with about the same training time.
algorithm: ppo,sac,td3
stage: balance,locomotion,hunting
seed: range(2)
gates: report
evaluation.during: 2
video.seconds: 3

# Training runs at half the control rate on cheaper physics; evaluation keeps the task as it is.
# A step then covers twice the time, so discounts and one-off rewards are lower than the stages' own.
balance:
  training: &coarse {control_period: 0.02, timestep: 0.01, solver: pgs, solver_iterations: 6}
  reward.fall: -20
  ppo:
    <<: &ppo {optimiser: soap, num_envs: 128, epochs: 3, lr: 3.0e-3, target_kl: 0.05, max_wait_fraction: 0.03}
    timesteps: 650000
    lr: 4.0e-3
    final_lr_fraction: 0.1
    gamma: 0.965
    gae_lambda: 0.7
    noise: 0.25
    final_noise: 0.06
    entropy: 0.008
    target_kl: 0.06
    stage.training.push_speed: [0.15, 0.75]
    stage.reward.off_beat: -1.0  # or some seeds catch shoves by hopping, and later hop for good
  sac:
    <<: &off_policy {optimiser: soap, lr: 3.0e-3, updates_per_step: 0.007, batch_size: 384, tau: 0.15, replay_size: 100000, max_wait_fraction: 0.03}
    timesteps: 430000
    lr: 2.0e-3
    updates_per_step: 0.01
    batch_size: 256
    tau: 0.1
    gamma: 0.97
    n_step: 4
  td3:
    <<: *off_policy
    timesteps: 600000
    updates_per_step: 0.005
    # What TD3 learns at half the rate falls over at the full one.
    stage: {training.control_period: 0.01, reward.fall: -40}

locomotion:
  training: *coarse
  reward: {fall: -100, progress: 2}
  ppo:
    <<: *ppo
    timesteps: 1350000
    gamma: 0.97
    noise: 0.17
    warm_noise: 0.17
    final_noise: 0.04
    entropy: 0.003
    stage.reward: {fall: -250, progress: 1.7, speed: 2, off_beat: -5.5}
    stage.initial_reward: {off_beat: -2.5, foot_path: -2}
  sac: &runner
    <<: *off_policy
    timesteps: 800000
    gamma: 0.96
    n_step: 3
    stage.training: {speed: [2, 5.9], episode_steps: 450}
    stage.reward.off_beat: -5.5
    stage.initial_reward: {off_beat: -2.5, foot_path: -2}
  td3:
    <<: *runner
    gamma: 0.955

hunting:
  # A bite from further away counts in some hunts, or a short training would never see one.
  training: {<<: *coarse, prey: still, episode_steps: 220, reach: [0.25, 0.8]}
  reward: {fall: -50, bite: 60, head_high: -2}
  ppo:
    <<: *ppo
    timesteps: 800000
    final_lr_fraction: 0.05
    gamma: 0.98
    gae_lambda: 0.8
    stage.training: {prey: mixed, prey_speed: 2.2, episode_steps: 500, reach: [0.25, 0.65]}
    stage.reward: {fall: -130, bite: 130, alive: -0.2, approach: 0.7, turn: 0.7}
  sac: &hunter
    <<: *off_policy
    timesteps: 500000
    gamma: 0.97
    n_step: 4
    stage.training: {episode_steps: 280, reach: [0.22, 0.7]}
    stage.reward.fall: -70
  td3: *hunter
