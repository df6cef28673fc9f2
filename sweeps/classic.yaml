# The default gym settings on tasks with published results: Hopper and HalfCheetah at 1M steps.
algorithm: ppo,sac,td3
stage: gym
stage.env_id: Hopper-v5,HalfCheetah-v5
timesteps: 1000000
evaluation: {episodes: 30, during: 0}
