"""Bodies with any number of legs, no names and flipped axes, made from a seed.

python tests/support/creatures.py LEGS SCALE SEED > body.xml
"""

import sys

import numpy as np


def creature(legs, scale=1.0, seed=0, longer_left=0.0):
    """Straight legs, torque motors and no floor."""
    random, biped = np.random.default_rng(seed), legs == 2
    bone, mass = 0.2 * scale * (1 + biped), 10 * scale**3
    torque, joints = 2.5 * (1 + biped) * mass * scale, []

    def joint(axis, low, high):
        joints.append(name := f"j{random.integers(10**9)}")
        sign = random.choice([-1, 1])
        limits = " ".join(map(str, sorted([sign * low, sign * high])))
        axis = " ".join(str(sign * value) for value in axis)
        return f'<joint name="{name}" axis="{axis}" range="{limits}" armature="{0.01 * scale**5}"/>'

    def leg(ahead, side):
        shank = bone * (1 + longer_left * (side > 0))
        rod = f'<geom type="capsule" size="{0.02 * scale}" mass="{mass / 40}" fromto="0 0 0 0 0'
        foot = f'<geom size="{0.03 * scale}" pos="0 0 {-shank}" mass="{mass / 200}"/>'
        if biped:
            sole = np.array([0.11, 0.04, 0.015]) * scale
            foot = f"""<body pos="0 0 {-shank}">
                {joint((0, 1, 0), -50, 50)}{joint((1, 0, 0), -20, 20)}
                <geom type="box" size="{" ".join(map(str, sole))}" pos="0 0 {-0.03 * scale}"
                mass="{mass / 40}"/></body>"""
        return f"""<body pos="{ahead} {0.11 * side * scale} 0">{joint((1, 0, 0), -40, 40)}
            {joint((0, 0, 1), -40, 40) if biped else ""}{joint((0, 1, 0), -100, 100)}
            {rod} {-bone}" conaffinity="0"/>
            <body pos="0 0 {-bone}">{joint((0, 1, 0), -2, 150)}
            {rod} {-0.8 * shank}" conaffinity="0"/>
            {foot}</body></body>"""

    rows = (np.arange(legs // 2) - (legs // 2 - 1) / 2) * 0.36 * scale
    limbs = [leg(ahead, side) for ahead in rows for side in (-1, 1)]
    half = np.array([max(rows[-1] / scale, 0.08), 0.07, 0.05]) * scale
    motors = "".join(
        f'<motor joint="{name}" ctrlrange="{-torque} {torque}"/>'
        for name in random.permutation(joints)
    )
    return f"""<mujoco><worldbody><body pos="0 0 {3 * bone}"><freejoint/>
        <geom type="box" size="{" ".join(map(str, half))}" mass="{mass}" conaffinity="0"/>
        {"".join(random.permutation(limbs))}</body></worldbody><actuator>{motors}</actuator></mujoco>"""


if __name__ == "__main__":
    print(creature(int(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3])))
