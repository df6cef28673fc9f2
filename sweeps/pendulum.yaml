# The default gym settings on Pendulum, at the budgets of published results.
algorithm: ppo,sac,td3
stage: gym
stage.env_id: Pendulum-v1
seed: range(3)
timesteps: 30000
ppo.timesteps: 300000
evaluation: {episodes: 100, during: 0}
