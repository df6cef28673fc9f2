# The command of the stored sweep. Its PPO trial is finished, and its SAC trial was interrupted.
algorithm: ppo,sac
stage: gym
stage.env_id: Pendulum-v1
algorithm.hidden: [8]
algorithm.critic_hidden: [8]
algorithm.num_envs: 4
algorithm.rollout_length: 16
algorithm.final_lr_fraction: 0.5
ppo: {timesteps: 256, optimiser: soap, advantage_scaling: 0.5, privileged_observations: true, final_entropy_fraction: 0.5}
sac: {timesteps: 2048, learning_starts: 64, min_updates: 0, updates_per_step: 0.25, batch_size: 16}
evaluation: {episodes: 2, during: 0}
video.enabled: false
wandb.mode: disabled
resources.max_concurrent: 1
checkpoint_every: 0.1
