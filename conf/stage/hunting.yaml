task: hunting
parent: locomotion
timesteps: 2400000
objective: success_rate
gate:
  success_rate: {min: 0.9}

model: null    # null is the T-Rex; lengths, speeds and the gate are scaled to any other body
terrain: flat  # or rough, slopes or stairs
prey: still       # still: ahead, up to 1.5 m aside; fleeing: at any bearing; mixed: 2 in 5 flee
distance: [2, 6]  # metres at which it starts
prey_speed: 2.0   # m/s when it flees
speed: 4.5        # the hunter's wanted m/s
reach: 0.33       # metres from the mouth to the prey's centre that count as a bite; [low, high] draws
episode_steps: 1000
training:         # what differs while training
  control_period: 0.02     # half the rate learns twice the motion from each step
  timestep: 0.01
  prey: mixed
  distance: [1.7, 5]
  prey_speed: 2.2
  episode_steps: 500
  reach: [0.22, 0.6]  # a bite from further away counts in some hunts, or few would see one

reward:
  bite: 400.0
  fall: -680.0
  alive: -2.0
  approach: 1.7
  turn: 1.0
  head_high: -1.2
  off_beat: -0.7
  foot_low: -1.5
  tilt: -0.5
  height: -2.0
  spin: -0.01
  heading: -2.0
  power: -0.03
  action_rate: -0.12
  slip: -0.1
  locked_knee: -2.0
  narrow: -3.0

tuned:
  ppo:
    optimiser: soap
    num_envs: 512
    rollout_length: 8
    epochs: 2
    lr: 3.0e-3
    target_kl: 0.05
    gamma: 0.99
    horizon_growth: 1.5
    gae_lambda: 0.89
    final_gae_lambda: 0.965
    entropy: 0.001
    final_noise: 0.06
    max_ratio: 3
    max_wait_fraction: 0.03
  sac: &off_policy
    timesteps: 1400000
    optimiser: soap
    num_envs: 256
    rollout_length: 16
    lr: 3.0e-3
    updates_per_step: 0.005
    batch_size: 384
    tau: 0.15
    replay_size: 100000
    gamma: 0.99
    n_step: 7
    max_wait_fraction: 0.03
  td3: *off_policy
