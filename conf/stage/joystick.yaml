task: joystick
parent: null
timesteps: 3600000     # four or more legs need 1400000
objective: tracking    # 1 follows every command exactly, for a whole episode
gate:
  falls: {max: 0.05}
  linear_error: {max: 0.25}
  yaw_error: {max: 0.25}

model: go1             # an MJCF or URDF file, menagerie:NAME, trex or go1
# Each null is worked out from the file; trex-rl inspect MODEL shows the result.
joints: null           # the driven joints, by name
feet: null             # the feet's bodies, by name
pose: null             # {JOINT: ANGLE} over the file's pose, or "file" to leave that as it is
mirror: true           # treat left and right alike, if the body is symmetric
kp: null               # the servos' stiffness: one number, or {JOINT: VALUE} for some joints
kd: null               # their damping, likewise
action_range: null     # radians from the pose at an action of 1, likewise
gait: null             # the phase of each foot, in cycles
hertz: null            # strides a second
cadence: 1             # a factor on that rate
step_height: 1         # a factor on how high the feet are lifted
size: null             # the height in metres that scales speeds, heights and pushes
payload: 0             # kilograms added to the trunk
motor_strength: 1      # a factor on every torque limit
control_period: null   # seconds; null is about 0.02
terrain: flat          # or rough, slopes or stairs
terrain_height: null   # metres of a bump or a step at the hardest level

speed: 1               # a factor on the range of commands
command_seconds: 5     # the mean time between new commands
standing: 0.12         # the fraction of commands that ask it to stand
trunk_height: 0.96     # of its height in the pose; the height term allows 0.05 either way
pushed: 0              # the fraction of episodes with pushes,
push_speed: [0.3, 0.6] # which add this many m/s
randomised: 0          # the fraction with their own mass, friction, gains and delay
noise: 0               # a factor on the sensors' noise
tests:                 # evaluation runs each
  flat: {pushed: 0}
  pushes: {pushed: 1}
  mismatch: {randomised: 1, noise: 1}
training:              # what differs while training
  simplified: true     # long physics steps, in which little but the feet collides
  command_seconds: 3
  standing: 0.28
  pushed: 0.7
  push_speed: [0.2, 0.8]
  randomised: 1
  noise: 1

reward:                # for training only
  alive: 2.5
  fall: -300.0
  linear: 2.0
  angular: 1.0
  linear_error: -1.5
  yaw_error: -0.6
  tilt: -6.0
  rocking: -0.1
  height: -5.0
  off_beat: -2.0
  foot_path: -1.5
  slip: -0.3
  narrow: -10.0
  posture: -0.7
  stand_still: -0.2
  power: -0.5
  action_rate: -1.5
  action_size: -0.3
initial_reward:        # steps come first; the costs are phased in
  alive: 4.5
  fall: -150.0
  off_beat: -3.0
  foot_path: -4.0
  power: -0.1
  action_rate: -0.3
  slip: -0.1

tuned:
  ppo:
    num_envs: 128
    optimiser: soap
    privileged_observations: true
    epochs: 3
    lr: 3.0e-3
    final_lr_fraction: 0.03
    target_kl: 0.05
    gamma: 0.965
    gae_lambda: 0.85
    noise: 0.2
    final_noise: 0.05
    entropy: 0.012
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
