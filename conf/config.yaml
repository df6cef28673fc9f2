defaults:
  - _self_
  - algorithm: ppo
  - stage: balance
  - resources: laptop

seed: 0
timesteps: null        # a trial's budget in environment steps; null takes the stage's
time_limit: null       # and in seconds, to its policy; schedules follow whichever runs out first
extend_to: null        # a larger budget, or a rising list of them, to go on to once the trial has finished
init_from: null        # a trial's folder, an .onnx file or "pretrained", for stages without a parent here
output: null           # a folder or URI; null names one under runs/ after the command
force: false           # retrain trials that are done
gates: block           # block: a missed gate stops later stages; report: it is only shown
retries: 2             # further attempts for a trial that fails without making progress
checkpoint_every: 60   # seconds

evaluation:
  episodes: 30         # after training
  during: 2            # short evaluations, spread over training

video:
  enabled: true
  during: null         # how many of the short evaluations are filmed too; null is all
  seconds: 5
  fps: 25
  width: 480
  height: 320

wandb:
  mode: auto           # online, offline or disabled; auto follows W&B's own settings, and is offline without a login
  project: trex-rl
  entity: null
  timeout: 60          # seconds that the server may stay silent before it is given up

search:                # applies when an override is a range
  trials: 20           # settings to draw
  sampler: tpe         # or random
  seed: 0
  rungs: 2             # points at which weak settings are pruned; 0 prunes none
  reduction: 3         # one setting in this many passes a rung, and the next is this many times later
  confirm: 3           # the best settings, retrained beside the default
  confirm_seeds: 5     # on this many fresh seeds
