defaults: [shared/robot, _self_]
task: joystick
parent: null
timesteps: null        # follows from the body and the terrain; --dry-run shows it
objective: tracking    # 1 follows every command exactly, for a whole episode
gate:
  falls: {max: 0.05}
  linear_error: {max: 0.25}
  yaw_error: {max: 0.25}

gait: null             # the phase of each foot, in cycles
hertz: null            # strides a second
cadence: null          # a factor on that rate; null is 0.92, or 1 if hertz is given
step_height: 0.8       # a factor on how high the feet are lifted

# What the policy sees, and what the critic sees besides. Your own are module:function.
observations: [gyro, gravity, joint_pos, joint_vel, command]
privileged: [
  planar_velocity, mean_velocity, velocity, gravity, feet_down, relative_foot_heights,
  relative_height, lag,
]
clock: null            # {hertz, per_command, per_error} in place of the gait's own clock
encoder:               # what the policy works out for itself
  memory: 0.1          # seconds over which it averages its observations, or null
  rests: true          # whether the command is zero
  rhythmic_velocity: false  # the velocity times the clock, as it always does for the command

# Speeds are stated for robots 0.25 to 1 m high. Beyond those, they go with the root of the size.
commands:
  forward: [-0.6, 1.1]   # m/s
  sideways: [-0.5, 0.5]  # m/s, to the left
  turn: [-1, 1]          # rad/s
speed: 1               # a factor on those ranges
command_seconds: 5     # the mean time between new commands
standing: 0.12         # the fraction of commands that ask it to stand
forward: 0.85          # the fractions of the others in which each part is not zero
sideways: 0.85
turning: 0.85
redrawn: 1             # the chance that a new command replaces each part of the last
reversals: 0           # the fraction of new commands that are the opposite of the last
whole_first_command: false  # no part of an episode's first command is zero

start: {angles: 0.02, place: 0, heading: 0, speed: 0}  # off the pose: rad, m, degrees, m/s and rad/s
scores: tracking       # the terms and metrics; playground is the Go1's
trunk_height: 1.0      # of its height in the pose; the height term allows 0.05 either way
stumbling_speed: 0.25  # m/s above which a robot that should stand takes steps
stands_from: 0.4       # until this fraction of the budget it always steps, so that it learns to
fallen_tilt: null      # degrees; null is 60
tests:                 # evaluation runs each
  flat: {pushed: 0}
  pushes: {pushed: 1}
  mismatch: {randomised: 1, noise: 1}
training:              # what differs while training
  simplified: true     # long physics steps, in which little but the feet collides
  command_seconds: 3
  standing: 0.28
  pushed: 0.7
  push_speed: [0.25, 0.9]
  randomised: 1
  noise: 1

reward:
  alive: 4.0
  fall: -700.0
  linear: 2.0
  angular: 1.0
  linear_error: -1.5
  yaw_error: -0.6
  lag: -6.0
  tilt: -6.0
  rocking: -0.1
  height: -5.0
  off_beat: -2.0
  foot_path: -1.5
  slip: -0.3
  narrow: -10.0
  posture: -0.7
  stand_still: -0.2
  power: -4.0
  action_rate: -3.0
  action_size: -0.3
on_stairs:             # factors on those, or it would rather stop before the first step
  {fall: 0.6, linear_error: 5, lag: 0.7, height: 2, power: 0.15, action_rate: 0.5}
initial_reward:        # steps come first; the costs are phased in
  alive: 4.5
  fall: -150.0
  lag: -2.0
  off_beat: -3.0
  foot_path: -4.0
  power: -0.1
  action_rate: -0.3
  slip: -0.1

tuned:
  ppo:
    num_envs: 512
    rollout_length: 8
    optimiser: soap
    privileged_observations: true
    epochs: 2
    lr: 3.0e-3
    final_lr_fraction: 0.03
    target_kl: 0.05
    gamma: 0.97
    gae_lambda: 0.85
    noise: 0.2
    final_noise: 0.05
    entropy: 0.012
    final_entropy_fraction: 0.3
    advantage_scaling: 0.35
    max_ratio: 3
  sac: &off_policy
    timesteps: 900000
    num_envs: 128
    optimiser: soap
    privileged_observations: true
    lr: 3.0e-3
    updates_per_step: 0.007
    batch_size: 384
    tau: 0.15
    gamma: 0.96
    n_step: 3
  td3: *off_policy
