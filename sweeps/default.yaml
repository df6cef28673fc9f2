# All three algorithms on the three T-Rex stages, each with about the same training time.
algorithm: ppo,sac,td3
stage: balance,locomotion,hunting
seed: range(5)
gates: report
evaluation.during: 7  # they time the gate, which decides where all pass it
video: {seconds: 3, during: 0}
