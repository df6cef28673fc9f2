task: walk
parent: null
timesteps: 1200000
objective: distance_covered
gate:
  episode_length: {min: 750}
  mean_forward_velocity: {min: 0.5}

model: null               # an MJCF file; null is the 17-motor T-Rex
speed: 1.1                # the wanted m/s along +x
fallen_height_share: 0.8  # it has fallen when the root is below this share of its standing height,
fallen_tilt: 60           # or tilted by this many degrees

reward:
  forward: 1.0
  energy: -1.0
  fall: -20.0
  alive: 0.5

tuned:
  ppo:
    noise: 0.4
