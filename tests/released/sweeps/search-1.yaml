# Which reward weights and settings make the shipped runner cheaper per metre, in a short fine-tune?
# The best of 20 draws then meets the default on fresh seeds.
algorithm: ppo
stage: locomotion
init_from: pretrained:locomotion-1
seed: 0
timesteps: 160000
ppo.num_envs: 128
evaluation.during: 0
stage.objective: cost_of_transport
stage.goal: min

stage.reward.power: interval(-1.5,0)
stage.reward.action_rate: interval(-0.2,0)
ppo.lr: tag(log,interval(1e-4,1e-3))
ppo.gae_lambda: interval(0.8,0.98)

search: {trials: 20, confirm: 1, confirm_seeds: 4}
