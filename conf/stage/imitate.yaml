defaults: [shared/robot, _self_]
task: imitate
parent: null
timesteps: null        # follows from the body and the clip; --dry-run shows it
objective: imitation   # 1 has every link in its place, for the whole clip
gate:
  falls: {max: 0.1}
  body_error: {max: 0.05}  # metres from the links' places relative to the root, on average
  joint_error: {max: 0.1}  # radians, on average

clip: null             # a CSV as the G1's data sets have, or an .npz or .npy of MuJoCo's qpos
clip_fps: null         # null is what an .npz states, and else 60
stiffness: 1.5
observations: [gyro, gravity, joint_pos, joint_vel, clip]
privileged: [drift, relative_height, feet_down, clip_errors]
memory: 0.1            # seconds over which the policy also averages its errors, or null
lost_height: 0.3       # it has fallen when its height is off the clip's by this much of its size,
lost_tilt: 0.8         # or its direction of gravity by this much
start_noise: 0.02      # radians off the clip at which a joint may start
anywhere: 0            # the fraction of episodes that start anywhere, not at rest at the beginning
retries: 0             # the chance that an episode starts shortly before the last one failed

tests:                 # evaluation runs each
  flat: {randomised: 0}
  mismatch: {randomised: 1, noise: 1}
training:              # what differs while training
  simplified: true     # only legs meet each other
  longest_step: 0.005  # on the joystick's longer steps, a dance is harder than it really is
  padding: 0.025       # of its size, around the legs: or it learns to graze one with the other
  whole_body: true     # all of it meets the ground, and not only the feet
  lost_height: 0.2
  lost_tilt: 0.6
  anywhere: 0.9
  retries: 0.6
  pushed: 0.3
  push_speed: [0.05, 0.2]
  randomised: 1
  noise: 1
  phase_in: [0.25, 0.5]

reward:
  alive: 2.0
  fall: -250.0
  bodies: 1.5
  joints: 1.0
  feet: 0.2
  tilt: 2.0
  height: 0.2
  velocity: 4.0
  spin: 0.2
  slip: -0.2
  power: -0.05
  action_rate: -16.0
initial_reward:
  fall: -100.0
  action_rate: -9.0

tuned:
  ppo:
    num_envs: 512
    rollout_length: 8
    hidden: [256, 128]
    critic_hidden: [256, 128]
    optimiser: soap
    privileged_observations: true
    epochs: 1
    lr: 3.0e-3
    final_lr_fraction: 0.03
    target_kl: 0.05
    gamma: 0.96
    horizon_growth: 2
    gae_lambda: 0.7
    final_gae_lambda: 0.85
    noise: 0.2
    final_noise: 0.05
    entropy: 0.003
    action_cost: 0.008
    max_ratio: 3
  sac: &off_policy
    timesteps: 3000000
    num_envs: 128
    optimiser: soap
    privileged_observations: true
    lr: 3.0e-3
    updates_per_step: 0.007
    batch_size: 384
    tau: 0.15
    gamma: 0.975
    n_step: 3
  td3: *off_policy
