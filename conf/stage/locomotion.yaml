task: locomotion
parent: balance
timesteps: 3000000
objective: distance_covered
gate:
  episode_length: {min: 750}
  mean_forward_velocity: {min: 2.0}
  gait_symmetry: {min: 0.7}
  stride_frequency: {min: 1.0, max: 3.5}

model: null    # null is the T-Rex; lengths, speeds and the gate are scaled to any other body
terrain: flat  # or rough, slopes or stairs
speed: 5.9     # wanted m/s; [low, high] draws a new one every few seconds
bearing: 30    # the prey starts up to this many degrees aside
swerve: 10     # and circles at up to this many degrees a second
episode_steps: 1000
training:      # what differs while training
  control_period: 0.02     # half the rate learns twice the motion from each step
  timestep: 0.01
  # Many starts and sharp turns, so that it learns to speed up and to steer, as a hunter must.
  speed: [0.7, 6.1]
  bearing: 100
  swerve: 35
  episode_steps: 360

reward:
  alive: 2.6
  fall: -500.0
  speed: 2.2
  progress: 1.0
  relative_error: -3.2
  off_beat: -8.0
  foot_low: -3.0
  foot_path: -5.0
  tilt: -4.0
  height: -2.0
  spin: -0.02
  heading: -3.5
  posture: -0.4
  power: -0.05
  action_rate: -0.2
  slip: -0.05
  locked_knee: -2.0
  narrow: -3.0
initial_reward:  # speed comes first; the cost of a ragged gait is phased in
  off_beat: -2.5
  foot_path: -2.0

tuned:
  ppo:
    optimiser: soap
    num_envs: 512
    rollout_length: 8
    epochs: 2
    lr: 3.0e-3
    final_lr_fraction: 0.01
    target_kl: 0.05
    gamma: 0.985
    gae_lambda: 0.89
    final_gae_lambda: 0.965
    noise: 0.17
    warm_noise: 0.17
    final_noise: 0.04
    entropy: 0.003
    max_ratio: 3
    max_wait_fraction: 0.03
  sac: &off_policy
    timesteps: 1200000
    optimiser: soap
    num_envs: 256
    rollout_length: 8
    lr: 3.0e-3
    updates_per_step: 0.005
    batch_size: 384
    tau: 0.15
    replay_size: 100000
    gamma: 0.98
    n_step: 3
    max_wait_fraction: 0.03
  td3: *off_policy
