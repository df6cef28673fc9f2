task: go1
parent: null
timesteps: 13000000
objective: reward      # by the original weights, as the mean of the tests
gate:
  falls: {max: 0.05}

pushed: 0              # the share of episodes with shoves,
rough: 0               # on rough ground,
randomised: 0          # and with their own friction, masses and joint zeros
ground_seed: 0
shove_strength: 1
shove_seconds: 2       # the mean wait for the next one
command_seconds: 5     # the mean time between changes of the command
sideways: 0.25         # the share of new sideways speeds that are not zero
reversals: 0           # the share of new commands that are the opposite of the last
fallen_tilt: 90        # degrees
floored: true          # a step's reward is never below zero
clock:                 # the trot clock that our policies keep
  hertz: 2.4
  per_command: 0.5     # it quickens by this for each m/s commanded,
  per_error: 1.0       # and for each m/s off the command
tests:                 # evaluation runs each
  flat: {pushed: 0, rough: 0}
  pushes: {pushed: 1, rough: 0}
  rough: {pushed: 0, rough: 1}
training:              # what differs while training
  pushed: 0.8
  rough: 0.4
  randomised: 0.1
  ground_seed: 1
  shove_strength: 1.3
  shove_seconds: 1.2
  command_seconds: 2.5
  fallen_tilt: 45
  floored: false       # the floor hides how to recover from a stumble

reward:                # for training only
  linear: 3.5
  angular: 1.0
  vertical_speed: -0.8
  rocking: -0.05
  tilt: -13.0
  joint_limits: -1.0
  pose: 0.8
  fall: -250.0
  stand_still: -2.0
  torque: -0.0002
  energy: -0.0028
  action_rate: -0.01
  foot_clearance: -3.5
  foot_peak: -0.2
  slip: -0.1
  air_time: 0.1
  alive: 1.0
  linear_error: -0.6
  off_beat: 0.0
  foot_path: 0.0
  action_excess: 0.0
  braking_tall: 0.0
initial_reward:        # a trot comes first; the costs are phased in
  alive: 2.0
  fall: -100.0
  linear_error: -0.3
  off_beat: -1.0
  foot_path: -3.0
  energy: -0.001
  foot_clearance: -1.0
  stand_still: -0.3

tuned:
  ppo:
    hidden: [256, 128]
    critic_hidden: [256, 128]
    privileged_observations: true
    gamma: 0.97
    gae_lambda: 0.85
    final_gae_lambda: 0.93
    optimiser: soap
    advantage_scaling: 0.35
    noise: 0.18
    final_noise: 0.05
    entropy: 0.02
    final_entropy_fraction: 0.1
    target_kl: 0.03
  sac: {timesteps: 3000000, privileged_observations: true, gamma: 0.97, n_step: 3}
  td3: {timesteps: 3000000, privileged_observations: true, gamma: 0.97, n_step: 3}
