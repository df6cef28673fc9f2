"""MuJoCo's equations, traced for one model and compiled. `step.py` is the place to start."""
