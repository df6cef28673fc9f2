"""Teaches an actor with symmetric weights to act like one without them.

Averaging the weights would not do: the teacher's hidden units come in no pairs.
"""

import torch
from torch import Tensor, nn

from trex_rl.agents.networks import mirrored
from trex_rl.agents.policy import Policy
from trex_rl.agents.soap import Soap
from trex_rl.envs.symmetry import Symmetry

STEPS, BATCH, RATE = 1000, 256, 5e-3


def distil(teacher: Policy, student: Policy, observations: Tensor, symmetry: Symmetry) -> None:
    """The student learns the mean of the teacher and its mirror image, on raw observations."""
    with torch.no_grad():
        images = mirrored(observations, symmetry.observations)
        own, other = (teacher.actor(teacher.normaliser(rows)) for rows in (observations, images))
        targets = (own + mirrored(other, symmetry.actions)) / 2
        student.normaliser.count.zero_()
        student.normaliser.update(observations, symmetry.observations)
        inputs = student.normaliser(observations)
    optimiser = Soap(student.actor.parameters(), RATE)
    for step in range(STEPS):
        optimiser.rate = RATE * (1 - step / STEPS)
        rows = torch.randint(len(inputs), (BATCH,), device=inputs.device)
        optimiser.descend(nn.functional.mse_loss(student.actor(inputs[rows]), targets[rows]))
