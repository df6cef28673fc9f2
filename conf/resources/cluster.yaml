# The default when RAY_ADDRESS is set.
defaults:
  - laptop
  - _self_

wait: 1800             # time for an autoscaler to bring up nodes
