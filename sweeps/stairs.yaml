# A joystick policy for stairs that it cannot see. Give stage.model, and stage.terrain_height in metres.
algorithm: ppo
stage: joystick
seed: range(2)
gates: report

joystick:
  terrain: stairs
  # Long commands take it all the way up, and dearer errors and cheaper falls keep it from balking.
  training: {command_seconds: 5, standing: 0.1}
  reward: {fall: -150, linear_error: -3}
  ppo: {timesteps: 5000000, epochs: 3}
