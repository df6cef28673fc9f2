# A first look at all three algorithms on the three T-Rex stages, on short budgets.
algorithm: ppo,sac,td3
stage: balance,locomotion,hunting
seed: range(2)
gates: report
evaluation.during: 1
