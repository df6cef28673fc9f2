name: ppo                # or module:Class for an agent of your own
num_envs: 256            # environments per trial, shared among its rollout workers
rollout_length: 16       # steps of each environment between updates
hidden: [128, 128]       # the actor's layers
critic_hidden: [128, 128]
symmetry: true           # treat left and right alike, where the task declares a mirror
privileged_observations: false  # the critic also sees what the task hides from the policy
inherit: all             # actor: take from a parent only what its ONNX file holds
inherited_samples: 200000  # the most that a parent's statistics weigh, for inputs that leave their range
max_wait_fraction: 1.0   # the most of the budget that passes before the actor starts to learn
optimiser: adam          # soap takes longer over a step, and needs fewer samples for a fine gait
lr: 1.0e-3
final_lr_fraction: 0.05  # the rate falls linearly to this fraction of lr
gamma: 0.99
horizon_growth: 1.0      # 1 / (1 - gamma) grows by this factor between 40% and 70% of the budget
noise: 0.15              # initial standard deviation of actions, which span -1 to 1
warm_noise: 0.15         # a warm start lifts the parent's deviation to at least this
final_noise: null        # the deviation is pressed down to this near the end
epochs: 4
minibatch_size: 1024
gae_lambda: 0.8
final_gae_lambda: null   # reached over the same span; a high one is misled less by the critic
advantage_scaling: 0.0   # at 1, calm states weigh as much as those whose advantages are large
clip: 0.2
max_ratio: 20000         # a sample that has become this much likelier gives no gradient
target_kl: 0.04          # the rate is held below its schedule while updates move the policy further
entropy: 0.0             # weight of the entropy bonus
final_entropy_fraction: 1.0  # it falls linearly to this fraction
max_grad_norm: 1.0
saturation_cost: 0.1     # weight on the squared excess of the mean action over its bounds
action_cost: 0.0         # weight on the squared mean action itself
