# Five Go1s from nothing. The two files in conf/stage/ hold its settings.
algorithm: ppo
stage: go1,go1_polish
seed: range(5)
gates: report
evaluation: {episodes: 128, during: 0}
