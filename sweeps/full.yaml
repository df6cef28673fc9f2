# All three algorithms through the three T-Rex stages at full budgets, with gates that block.
algorithm: ppo,sac,td3
stage: balance,locomotion,hunting
seed: range(5)
gates: block
evaluation.episodes: 100
