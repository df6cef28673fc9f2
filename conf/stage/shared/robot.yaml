# @package stage
# The keys that the stages joystick, getup and imitate share.
model: go1             # an MJCF or URDF file, menagerie:NAME, trex or go1
# Each null is worked out from the file; trex-rl inspect MODEL shows the result.
joints: null           # the driven joints, by name
locked: null           # joints to hold still, by name
up: null               # the root's axis that points up, such as z or -y,
ahead: null            # and the one that points ahead
feet: null             # the feet's bodies, by name
pose: null             # {JOINT: ANGLE} over the file's pose, or "file" to leave that as it is
mirror: true           # treat left and right alike, if the body is symmetric
torque_limit: null     # N·m: one number, or {JOINT: VALUE} for some joints
motor_speed: null      # rad/s at which a motor has no torque left, likewise
joint_friction: null   # N·m, likewise
backlash: null         # radians of play, likewise
kp: null               # the servos' stiffness, likewise
kd: null               # their damping, likewise
stiffness: 1           # a factor on every kp, and by its root on every kd
action_range: null     # radians from the pose at an action of 1, likewise
size: null             # the height in metres that scales speeds, heights and pushes
payload: 0             # kilograms added to the trunk
motor_strength: 1      # a factor on every torque limit
control_period: null   # seconds; null is about 0.02
delay: 0               # seconds from a target to the servo
friction: null         # of every contact; null is the file's
terrain: flat          # or rough, slopes or stairs
terrain_height: null   # metres of a bump or a step at the hardest level

height_scan: false     # the policy also sees the ground's height on a grid around it
noise: 0               # a factor on the sensors' noise
sensor_noise: {}       # {OBSERVATION: REACH} in place of an observation's own noise
quiet: 0.5             # the fraction of episodes whose noise is turned down at random

pushed: 0              # the fraction of episodes with pushes,
push_speed: [0.3, 0.6] # which add this many m/s,
push_interval: [1.5, 4]  # after this many seconds,
push_seconds: 0.1      # within this many
shoves: false          # true: half a sine, at the same strength and rhythm for a whole episode
randomised: 0          # the fraction of episodes that draw from these ranges:
randomisation:
  friction: [0.4, 1.2]
  mass: [0.95, 1.15]   # a factor on the whole; the trunk carries the difference
  link_masses: 1       # a factor on each link
  centre_of_mass: 0.03 # the trunk's, in units of the size
  gains: [0.85, 1.1]   # a factor on all servos' kp and kd,
  gain_spread: 0.05    # and how far each may differ from the others
  armature: [0.7, 1.4] # factors on the rotors' inertia,
  joint_friction: 1    # on each joint's friction,
  backlash: 1          # and on its backlash
  zeros: 0             # radians by which a joint's sensor is off
  delay: [0, 0.014]    # seconds, beyond stage.delay
phase_in: [0.15, 0.5]  # the fractions of the budget between which noise, pushes and those draws set in
