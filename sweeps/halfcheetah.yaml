# SAC and TD3 tuned for HalfCheetah, which cannot fall and so rewards a short horizon.
algorithm: sac,td3
stage: gym
stage.env_id: HalfCheetah-v5
timesteps: 1000000
seed: range(2)
evaluation: {episodes: 30, during: 0}
algorithm.optimiser: soap
algorithm.lr: 2.0e-3
algorithm.tau: 0.06
algorithm.replay_size: 300000
sac: {updates_per_step: 0.045, n_step: 1}
td3: {updates_per_step: 0.03, n_step: 2, horizon_growth: 1, noise: 0.25}
