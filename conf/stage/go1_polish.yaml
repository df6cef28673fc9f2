# Goes on from a trained Go1 with little noise, a low rate and the final rewards.
defaults: [go1, _self_]
parent: go1
timesteps: 6000000
initial_reward: null
reward: {energy: -0.0047, fall: -800.0}
training: {rough: 0.5}

tuned:
  ppo:
    lr: 6.0e-4
    final_lr_fraction: 0.05
    gae_lambda: 0.93
    advantage_scaling: 0.3
    entropy: 0.005
    noise: 0.06
    warm_noise: 0.03
    final_noise: 0.04
  sac: {timesteps: 1000000}
  td3: {timesteps: 1000000}
