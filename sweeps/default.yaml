# All three algorithms on the three T-Rex stages, each with about the same training time.
algorithm: ppo,sac,td3
stage: balance,locomotion,hunting
seed: range(2)
gates: report
video.seconds: 3
