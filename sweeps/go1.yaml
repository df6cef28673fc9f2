# The recipe of the shipped Go1 policy, which is seed 0.
algorithm: ppo
stage: go1
seed: range(5)
time_limit: 1200
gates: report
evaluation: {episodes: 128, during: 0}
