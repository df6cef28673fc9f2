# The recipe of the shipped Go1 policy; conf/stage/go1.yaml holds its settings.
algorithm: ppo
stage: go1
seed: range(5)
gates: report
evaluation: {episodes: 128, during: 0}
