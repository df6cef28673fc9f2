# The default sweep with two seeds, too short to learn anything: shows that an installation works.
defaults: [default]

seed: range(2)
timesteps: 2048
algorithm.num_envs: 32
sac.learning_starts: 512
td3.learning_starts: 512
evaluation: {episodes: 2, during: 0}
video: {seconds: 0.2, width: 160, height: 112}
