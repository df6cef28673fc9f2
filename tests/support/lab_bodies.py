"""Small seeded bodies on which the compiled engine is compared with MuJoCo."""

import mujoco
import numpy as np

SIZES = {
    "sphere": ".05",
    "capsule": ".03 .06",
    "ellipsoid": ".08 .05 .03",
    "cylinder": ".05 .04",
    "box": ".07 .05 .02",
}
WEDGE = "-.06 -.04 0  .06 -.04 0  .06 .04 0  -.06 .04 0  0 0 .05"


def tripod(seed=0, joint="hinge", foot="sphere", option="", extra=""):
    """A trunk on three skewed legs of two joints. The hips are hinges with servos."""
    random = np.random.default_rng(seed)

    def near(*numbers, spread=0.02):
        return " ".join(map(str, random.normal(numbers, spread)))

    shape = 'mesh="wedge"' if foot == "mesh" else f'size="{SIZES[foot]}"'
    span = {"hinge": "-20 15", "ball": "0 20", "slide": "-.03 .02"}[joint]
    legs = motors = ""
    for leg, (x, y) in enumerate([(0.2, 0), (-0.15, 0.15), (-0.15, -0.15)]):
        legs += f"""
        <body name="thigh{leg}" pos="{near(x, y, 0)}" euler="{near(0, 0, 0, spread=5)}">
          <joint name="hip{leg}" axis="{near(0, 1, 0, spread=0.3)}" range="-12 12" ref="3"/>
          <geom type="capsule" fromto="0 0 0 0 0 -.15" size=".02"/>
          <body name="shank{leg}" pos="0 0 -.15">
            <joint name="knee{leg}" type="{joint}" axis="{near(1, 0, 1, spread=0.3)}"
              pos="{near(0, 0, 0)}" range="{span}" stiffness="{random.uniform(0.5, 2)}"
              frictionloss="{0.05 * leg}" margin=".002"/>
            <geom type="capsule" fromto="0 0 0 0 0 -.1" size=".02"/>
            <body name="foot{leg}" pos="0 0 -.12" euler="{near(0, 0, 0, spread=30)}">
              <geom name="foot{leg}" type="{foot}" {shape} contype="1"
                friction="{random.uniform(0.4, 1.2)}"/>
              <site name="foot{leg}" pos="{near(0, 0, 0)}" euler="{near(0, 0, 0, spread=30)}"/>
            </body>
          </body>
        </body>"""
        motors += f'<position name="hip{leg}" joint="hip{leg}" kp="20" kv=".5" forcerange="-3 4"/>'
    return mujoco.MjSpec.from_string(f"""
    <mujoco>
      <option timestep=".004" integrator="implicitfast">{option}</option>
      <default><joint armature=".003" damping=".05"/><geom contype="0" conaffinity="0"/></default>
      <asset><mesh name="wedge" vertex="{WEDGE}"/></asset>
      <worldbody>
        <geom name="floor" type="plane" size="0 0 1" conaffinity="1" friction=".7"/>
        <body name="trunk" pos="0 0 .4">
          <freejoint name="root"/><geom type="box" size=".15 .1 .03"/>{legs}
        </body>
      </worldbody>
      <actuator>{motors}</actuator>
      {extra}
    </mujoco>""")


def add_terrain(spec, kind):
    """Two tiles, far from the origin and from each other."""
    for tile in (1, 2):
        shared = {"pos": (3, 20 * tile, 0), "conaffinity": 1, "friction": (0.5 * tile, 0, 0)}
        if kind == "stairs":
            for step in range(3):
                size = (1 - 0.25 * step, 1.2 - 0.25 * step, 0.03 * tile * (step + 1))
                spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=size, **shared)
            continue
        if kind == "rough":
            relief, height = np.random.default_rng(tile).random((13, 9 + tile)), 0.04 * tile
        else:
            relief, height = np.add.outer(np.arange(4.0), np.arange(3.0)), 0.2 * tile
        rows, columns = relief.shape
        name, size = f"tile{tile}", (1.5, 2, height, 1)
        spec.add_hfield(name=name, nrow=rows, ncol=columns, userdata=relief.ravel(), size=size)
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname=name, **shared)
    return spec


def tangled(foot="capsule"):
    """A tripod whose feet are so close together that they meet."""
    spec = tripod(foot=foot, extra='<sensor><contact subtree1="trunk" subtree2="trunk"/></sensor>')
    for leg in range(3):
        spec.body(f"thigh{leg}").pos *= 0.2
        spec.geom(f"foot{leg}").contype, spec.geom(f"foot{leg}").conaffinity = 3, 2
    return spec
