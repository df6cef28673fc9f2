# The default sweep with more episodes to a test, and with gates that block.
algorithm: ppo,sac,td3
stage: balance,locomotion,hunting
seed: range(5)
gates: block
evaluation.episodes: 100
