# The Go1 joystick task of MuJoCo Playground. joystick.yaml and shared/robot.yaml explain the keys.
task: joystick
parent: null
timesteps: 16000000
objective: reward      # by the original weights, as the mean of the tests
gate:
  falls: {max: 0.05}

model: null            # the Go1 with the published servos and IMU
friction: 0.6
terrain: rough
rough: 0
terrain_height: 0.05
terrain_spacing: 0.078125
terrain_friction: 1.0
terrain_levels: 1
ground_seed: 0
heights_from_floor: true

observations: [velocity, gyro, gravity, joint_pos, joint_vel, earlier_action, earlier_command]
privileged: [
  centred_velocity, gyro, gravity, feet_down, air_time, step_peaks, foot_heights,
  ground_under_feet, push, push_to_come, centred_command, height, on_terrain,
]
noise: 1
sensor_noise: {velocity: 0.1, gyro: 0.2, gravity: 0.05, joint_pos: 0.03, joint_vel: 1.5}
quiet: 0
encoder: {memory: null, rests: false, rhythmic_velocity: true}
clock:                 # the trot clock that our policies keep
  hertz: 2.4
  per_command: 0.5     # it quickens by this for each m/s commanded,
  per_error: 1.0       # and for each m/s off the command

commands: {forward: [-1.5, 1.5], sideways: [-0.8, 0.8], turn: [-1.2, 1.2]}
speed: 1
command_seconds: 5
standing: 0
forward: 0.9
sideways: 0.25
turning: 0.5
redrawn: 0.5
reversals: 0
whole_first_command: true

start: {angles: 0, place: 0.5, heading: 180, speed: 0.5}
pushed: 0
push_speed: [0, 0.955]
push_interval: [1, 3]
push_seconds: [0.05, 0.2]
shoves: true
randomised: 0
randomisation:
  friction: [0.4, 1.0]
  mass: [0.92, 1.08]
  link_masses: [0.9, 1.1]
  centre_of_mass: 0.18
  gains: 1
  gain_spread: 0
  armature: [1, 1.05]
  joint_friction: [0.9, 1.1]
  zeros: 0.05
  delay: 0
phase_in: 0

scores: playground
floored: true          # a step's reward is never below zero
fallen_tilt: 90
stumbling_speed: null
stands_from: 0

tests:                 # evaluation runs each
  flat: {pushed: 0, rough: 0}
  pushes: {pushed: 1, rough: 0}
  rough: {pushed: 0, rough: 1}
training:              # what differs while training
  pushed: 0.8
  rough: 0.38
  randomised: 0.1
  ground_seed: 1
  push_speed: [0, 1.146]
  push_interval: [0.7, 2.1]
  reversals: 0.15      # it falls mostly when the command reverses during a side step
  sideways: 0.35
  command_seconds: 2.5
  fallen_tilt: 45
  floored: false       # the floor hides how to recover from a stumble

reward:                # for training only
  linear: 4.0
  angular: 1.15
  vertical_speed: -1.0
  rocking: -0.08
  tilt: -24.0
  joint_limits: -1.0
  pose: 1.4
  fall: -500.0
  stand_still: -2.0
  torque: -0.0002
  energy: -0.0034
  action_rate: -0.004
  foot_clearance: -5.5
  foot_peak: -0.3
  slip: -0.15
  air_time: 0.1
  alive: 1.0
  linear_error: -0.6
  off_beat: 0.0
  foot_path: -0.5
  action_excess: -0.5
  braking_tall: -30.0
initial_reward:        # a trot comes first; the costs are phased in
  alive: 2.0
  fall: -100.0
  tilt: -13.0
  linear_error: -0.3
  off_beat: -1.0
  foot_path: -5.0
  energy: -0.001
  foot_clearance: -2.0
  stand_still: -0.3

tuned:
  ppo:
    num_envs: 512
    minibatch_size: 2048
    epochs: 2
    hidden: [256, 128]
    critic_hidden: [256, 128]
    privileged_observations: true
    gamma: 0.97
    gae_lambda: 0.85
    final_gae_lambda: 0.93
    optimiser: soap
    lr: 2.5e-3
    final_lr_fraction: 0.2
    advantage_scaling: 0.35
    noise: 0.16
    final_noise: 0.06
    entropy: 0.02
    final_entropy_fraction: 0.4
    target_kl: 0.035
    max_ratio: 3
  sac: {timesteps: 3000000, privileged_observations: true, gamma: 0.97, n_step: 3}
  td3: {timesteps: 3000000, privileged_observations: true, gamma: 0.97, n_step: 3}
