# A long training of a humanoid that follows the joystick on little power. Give stage.model.
algorithm: ppo
stage: joystick
seed: range(2)
gates: report

joystick:
  cadence: 0.88
  step_height: 0.7
  trunk_height: 1.04  # bent knees cost power
  training.push_speed: [0.2, 0.7]
  reward: {alive: 3.5, linear_error: -4.5, yaw_error: -1.2, power: -4}
  initial_reward: {linear_error: -2}
  ppo: {timesteps: 12000000, horizon_growth: 2, final_gae_lambda: 0.9}
