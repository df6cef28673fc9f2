# Which reward weights and settings make the shipped runner cheaper per metre, in a short fine-tune?
# The best of 20 draws then meets the default on fresh seeds.
algorithm: ppo
stage: locomotion
init_from: pretrained:locomotion
seed: 0
timesteps: 120000
evaluation.during: 0
stage.objective: cost_of_transport
stage.goal: min

stage.reward.power: interval(-3,0)
stage.reward.action_rate: interval(-0.3,0)
ppo.lr: tag(log,interval(2e-4,2e-3))
ppo.gae_lambda: interval(0.5,0.95)

search: {trials: 20, confirm: 1, confirm_seeds: 4}
