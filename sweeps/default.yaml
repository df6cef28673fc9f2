# A first look at all three algorithms on the three T-Rex stages, on short budgets.
algorithm: ppo,sac,td3
stage: balance,locomotion,hunting
seed: range(2)
gates: report
evaluation.during: 1

balance.timesteps: 120000
locomotion.timesteps: 300000
hunting.timesteps: 100000
ppo:
  balance.timesteps: 500000
  locomotion.timesteps: 1500000
  hunting.timesteps: 500000
