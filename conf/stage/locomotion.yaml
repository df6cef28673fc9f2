task: locomotion
parent: balance
timesteps: 7000000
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
  speed: [0.7, 6.1]
  bearing: 60
  swerve: 15
  episode_steps: 600  # more starts, which is where a runner falls

reward:
  alive: 2.6
  fall: -200.0
  speed: 1.3
  progress: 1.4
  relative_error: 0.0
  off_beat: -4.0
  foot_low: -3.0
  foot_path: -5.0
  tilt: -4.0
  height: -2.0
  spin: -0.02
  heading: -1.5
  posture: -0.4
  power: -0.05
  action_rate: -0.05
  slip: -0.05
  locked_knee: -2.0
  narrow: -3.0
initial_reward:  # speed comes first; the cost of a ragged gait is phased in
  off_beat: -1.2
  foot_path: -1.0

tuned:
  ppo:
    final_lr_fraction: 0.01
    gamma: 0.98
    final_gae_lambda: 0.93
    entropy: 0.0015
    final_noise: 0.05
    max_ratio: 3
  sac: {timesteps: 2000000, num_envs: 128}
  td3: {timesteps: 2000000, num_envs: 128}
