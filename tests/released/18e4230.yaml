# The command of the sweep that 18e4230 stored. Its PPO trials are finished, and a SAC trial was interrupted.
algorithm: ppo,sac
stage: go1,joystick
algorithm.hidden: [8]
algorithm.critic_hidden: [8]
algorithm.num_envs: 4
algorithm.rollout_length: 16
algorithm.optimiser: adam
ppo: {timesteps: 256}
sac: {timesteps: 256, learning_starts: 64, updates_per_step: 1, batch_size: 16, replay_size: 256}
joystick.sac.timesteps: 2560
evaluation: {episodes: 2, during: 0}
video.enabled: false
wandb.mode: disabled
resources.max_concurrent: 1
checkpoint_every: 0.1
