task: walk
parent: null
timesteps: 4000000
objective: distance_covered
gate:
  episode_length: {min: 750}
  mean_forward_velocity: {min: 0.5}

model: null               # an MJCF file; null is the 17-motor T-Rex
speed: 1.1                # the wanted m/s along +x
fallen_height_share: 0.8  # it has fallen when the root is below this share of its standing height,
fallen_tilt: 60           # or tilted by this many degrees
planar: true              # a body that is built in one plane is held in it

reward:
  forward: 2.0
  energy: -0.1
  fall: -40.0
  alive: 0.5
  swing: 1.0
  limp: -16.0
  heading: -6.0
  tilt: -4.0              # or toppling forward would pay as well as walking
initial_reward:           # steps come first; the costs are phased in
  limp: -1.0

tuned:
  ppo:
    optimiser: soap
    num_envs: 512
    rollout_length: 8
    epochs: 2
    lr: 3.0e-3
    gamma: 0.985
    gae_lambda: 0.9
    noise: 0.4
    final_noise: 0.1
    entropy: 0.01
    advantage_scaling: 0.35
    target_kl: 0.05
    max_ratio: 3
