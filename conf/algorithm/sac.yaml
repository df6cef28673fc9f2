name: sac
num_envs: 64             # environments per trial, shared among its rollout workers
rollout_length: 16       # steps of each environment between rounds of updates
hidden: [128, 128]       # the actor's layers
critic_hidden: [128, 128]
symmetry: true           # treat left and right alike, where the task declares a mirror
privileged_observations: false  # the critic also sees what the task hides from the policy
inherit: all             # actor: take from a parent only what its ONNX file holds
inherited_samples: 200000  # the most that a parent's statistics weigh, for inputs that leave their range
max_wait_fraction: 1.0   # the most of the budget that passes before the actor starts to learn
optimiser: adam          # soap takes longer over an update, and needs fewer
lr: 1.0e-3
final_lr_fraction: 0.1   # the rate falls linearly to this fraction of lr
gamma: 0.98
horizon_growth: 1.0      # 1 / (1 - gamma) grows by this factor between 40% and 70% of the budget
noise: 0.15              # initial standard deviation of actions, which span -1 to 1
target_noise: 0.1        # the temperature steers toward the entropy of this deviation
initial_temperature: 1.0e-3
batch_size: 256
updates_per_step: 0.02   # gradient steps per environment step
min_updates: 0           # a short budget raises that rate, up to 1, to reach this many in all
replay_size: 200000
learning_starts: 4000    # environment steps before the first update
n_step: 5
tau: 0.03                # how far the targets move toward the critics after each actor update
policy_delay: 2          # critic updates per actor update
action_gain: 3           # on the critics' action inputs, which vary less than normalised ones
saturation_cost: 0.1     # weight on the squared action before tanh
