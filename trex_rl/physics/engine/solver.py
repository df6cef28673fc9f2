"""Newton's method for MuJoCo's constraints, in linear time.

Given a guess of which constraints hold, each is an added inertia and force on one link or joint. A
Newton step is then one pass of the articulated-body algorithm, which shows what to guess next.
"""

from trex_rl.physics.engine.articulated import Accelerations, Factorisation
from trex_rl.physics.engine.dynamics import Equations
from trex_rl.physics.engine.ground_contacts import GroundContacts
from trex_rl.physics.engine.joint_constraints import JointConstraint
from trex_rl.physics.engine.kinematics import Link
from trex_rl.physics.engine.link_contacts import LinkContacts
from trex_rl.physics.engine.program import Program, Variable
from trex_rl.physics.engine.trace import where

MOST_PASSES = 12
TOLERANCE = 1e-3
"""The force by which the guesses may be wrong, in newtons per kilogram of the robot."""


def solve(
    program: Program,
    links: list[Link],
    smooth: Equations,
    joints: list[JointConstraint],
    ground: GroundContacts,
    between_links: LinkContacts | None,
    mass: float,
) -> Accelerations:
    """A lane that is done keeps its guesses, so the passes that others need repeat its result."""
    revising = Variable(program)
    with program.repeat(MOST_PASSES) as loop:
        equations = smooth.copy()
        if between_links:
            between_links.add_to(equations, revising.get() > 0)
        ground.add_to(equations, revising.get() > 0)
        for constraint in joints:
            constraint.add_to(equations)
        factors = Factorisation(links, equations.inertias, equations.joint_inertias)
        found = factors.solve(equations.forces, equations.joint_forces)
        if between_links:
            found = between_links.resolve(factors, found)
        error = sum(constraint.review(found) for constraint in joints) + ground.review(found)
        loop.again = error > TOLERANCE * mass
        revising.set(where(loop.again, 1.0, 0.0))
        for constraint in joints:
            constraint.revise(loop.again)
    ground.finish()
    if between_links:
        between_links.finish()
    return found
