task: balance
parent: null
timesteps: 1400000
objective: episode_length
gate:
  survival_rate: {min: 0.8}

model: null    # null is the T-Rex; lengths, speeds and the gate are scaled to any other body
terrain: flat  # or rough, slopes or stairs
pushes: true
push_speed: [0.2, 0.5]   # m/s that a shove adds to the whole body, within 0.1 s
push_interval: [1.5, 2.5]  # seconds between shoves
training:                  # what differs while training
  control_period: 0.02     # half the rate learns twice the motion from each step
  timestep: 0.01
  push_speed: [0.15, 0.75]
  push_interval: [0.7, 3.5]

reward:
  alive: 1.8
  fall: -40.0
  drift: -2.5
  tilt: -2.0
  height: -2.0
  spin: -0.02
  heading: -0.3
  posture: -0.2
  power: -0.05
  action_rate: -0.08
  lifted: -1.5
  off_beat: -0.6
  foot_low: -2.0
  slip: -0.1
  locked_knee: -2.0
  narrow: -2.0
initial_reward:  # steps come first, or some seeds find them too late to catch a shove
  alive: 2.4
  drift: -0.5
  off_beat: -2.5
  foot_low: -8.0

tuned:
  ppo:
    optimiser: soap
    num_envs: 512
    rollout_length: 8
    epochs: 2
    lr: 4.0e-3
    final_lr_fraction: 0.1
    target_kl: 0.06
    gamma: 0.982
    horizon_growth: 2  # a short horizon learns fast, and a longer one sees the fall after a shove
    gae_lambda: 0.84
    final_gae_lambda: 0.95
    noise: 0.25
    final_noise: 0.06
    entropy: 0.008
    max_wait_fraction: 0.03
  sac: &off_policy
    timesteps: 700000
    optimiser: soap
    num_envs: 256
    rollout_length: 8
    lr: 3.0e-3
    updates_per_step: 0.005
    batch_size: 384
    tau: 0.15
    replay_size: 100000
    gamma: 0.985
    n_step: 4
    max_wait_fraction: 0.03
  td3: *off_policy
