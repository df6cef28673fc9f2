# A long training of a humanoid that follows the joystick on little power. Give stage.model.
algorithm: ppo
stage: joystick
seed: range(2)
gates: report

joystick:
  cadence: 0.88
  step_height: 0.7
  trunk_height: 1.0  # bent knees cost power
  reward: {alive: 3.5, linear_error: -4, yaw_error: -1.2, power: -7}
  initial_reward: {linear_error: -3}
  ppo: {timesteps: 22000000, epochs: 3, lr: 2.0e-3, gamma: 0.97, final_entropy_fraction: 0.3}
