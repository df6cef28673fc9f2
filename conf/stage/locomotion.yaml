task: locomotion
parent: balance
timesteps: 5000000
objective: distance_covered
gate:
  episode_length: {min: 750}
  mean_forward_velocity: {min: 2.0}
  gait_symmetry: {min: 0.7}
  stride_frequency: {min: 1.0, max: 3.5}

speed: 5.5     # wanted m/s; [low, high] draws a new one every few seconds
bearing: 30    # the prey starts up to this many degrees aside
swerve: 10     # and circles at up to this many degrees a second
training:      # what differs while training
  speed: [0.7, 6.0]
  bearing: 30
  swerve: 20

reward:
  alive: 1.2
  fall: -30.0
  speed: 0.7
  progress: 0.6
  off_beat: -1.0
  foot_lift: -2.0
  tilt: -2.0
  height: -2.0
  spin: -0.02
  heading: -1.0
  posture: -0.2
  power: -0.06
  action_rate: -0.03
  slip: -0.1
  narrow: -3.0

tuned: {}
