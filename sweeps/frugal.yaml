# A long training of a humanoid that follows the joystick on little power. Give stage.model.
algorithm: ppo
stage: joystick
seed: range(2)
gates: report

joystick:
  cadence: 0.88
  step_height: 0.62
  trunk_height: 1.0  # bent knees cost power
  # Jumps of the servos' targets cost power between the moments at which training measures it.
  reward: {alive: 4.5, fall: -450, linear_error: -5.5, yaw_error: -1.0, power: -12, action_rate: -10}
  initial_reward: {linear_error: -3}
  ppo: {timesteps: 22000000, lr: 2.0e-3, gamma: 0.97, final_entropy_fraction: 0.3}
