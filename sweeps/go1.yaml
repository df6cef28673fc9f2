# The recipe of the shipped Go1 policy.
algorithm: ppo
stage: go1
seed: range(5)
gates: report
evaluation: {episodes: 128, during: 0}
