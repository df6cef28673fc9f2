# The default sweep's 18 trials, too short to learn anything: shows that an installation works.
defaults: [default]

timesteps: 4096
algorithm.num_envs: 32
sac.learning_starts: 1024
td3.learning_starts: 1024
evaluation: {episodes: 2, during: 0}
video: {seconds: 0.4, width: 160, height: 112}
