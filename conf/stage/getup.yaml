defaults: [shared/robot, _self_]
task: getup
parent: null
timesteps: null          # follows from the body; --dry-run shows it
objective: seconds_down  # until it stands for good
goal: min
gate:
  falls: {max: 0.1}      # episodes in which it does not stand for the whole last second
  seconds_down: {max: 3}
  joint_speed: {max: 15} # the highest of an episode, in rad/s

observations: [gyro, gravity, joint_pos, joint_vel]
privileged: [velocity, gravity, relative_height, feet_down, lift]
memory: null             # seconds over which the policy also averages its observations
joint_speed: 12          # rad/s that the servos cannot drive a joint past
seconds: 6               # of an episode
start_angles: 1          # radians from the pose at which a joint may start
midway_starts: 0         # the fraction of episodes that start somewhere on the way up
lift: 0                  # the most of its weight that a harness takes at first

tests:                   # evaluation runs each
  flat: {randomised: 0}
  mismatch: {randomised: 1, noise: 1}
training:                # what differs while training
  simplified: true       # long physics steps, in which only legs meet each other
  whole_body: true       # all of it meets the ground, and not only the feet
  seconds: 4
  start_angles: [0.5, 3]
  midway_starts: 0.3
  lift: 0.9
  randomised: 1
  noise: 1

reward:
  upright: 1.0
  risen: 2.0
  standing: 1.0
  in_pose: 1.5
  still: 0.5
  haste: -3.0
  slip: -0.5
  spin: -0.03
  power: -0.1
  action_rate: -2.0
initial_reward:          # getting up at all comes first; the costs are phased in
  haste: -0.3
  slip: -0.05
  spin: -0.003
  power: -0.01
  action_rate: -0.2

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
    gamma: 0.98
    gae_lambda: 0.9
    noise: 0.35
    final_noise: 0.05
    entropy: 0.005
    advantage_scaling: 0.35
    max_ratio: 3
  sac: &off_policy
    timesteps: 1500000
    num_envs: 128
    optimiser: soap
    privileged_observations: true
    lr: 3.0e-3
    updates_per_step: 0.007
    batch_size: 384
    tau: 0.15
    gamma: 0.98
    n_step: 5
    noise: 0.35
  td3: *off_policy
