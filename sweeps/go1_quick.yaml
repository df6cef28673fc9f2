# The Go1 in under half the time of sweep=go1: on coarse physics, but for the polish.
algorithm: ppo
stage: go1,go1_polish
seed: range(5)
gates: report
evaluation: {episodes: 128, during: 0}

go1:
  timesteps: 8000000
  training:
    <<: &mix {reversals: 0.15, sideways: 0.35, rough: 0.38, command_seconds: 2.5, shove_strength: 1.2, shove_seconds: 1.4}
    timestep: 0.01
    solver_iterations: 2
  reward: &reward
    linear: 4.0
    angular: 1.15
    linear_error: -0.6
    fall: -500
    tilt: -24
    rocking: -0.08
    vertical_speed: -1.0
    braking_tall: -30
    action_excess: -0.5
    action_rate: -0.004
    energy: -0.0034
    pose: 1.4
    foot_clearance: -5.5
    foot_peak: -0.3
    foot_path: -0.5
    slip: -0.15
  initial_reward: {foot_clearance: -2, foot_path: -5, tilt: -13}
  ppo:
    <<: &ppo {epochs: 2, max_ratio: 3, target_kl: 0.035}
    lr: 2.5e-3
    final_lr_fraction: 0.2
    noise: 0.16
    final_noise: 0.06
    final_entropy_fraction: 0.4

go1_polish:
  timesteps: 3600000
  training: *mix
  reward: *reward
  ppo:
    <<: *ppo
    inherit: all
    inherited_samples: 8000000
    lr: 6.0e-4
    entropy: 0.005
    warm_noise: 0.03
