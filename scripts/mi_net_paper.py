"""MI-Net with the recipe that its authors give for the newsgroups (Wang et al. 2018).

The settings are those of github.com/yanyongluan/MINNs. From this folder's parent:

    mil-benchmarks run scripts.mi_net_paper:model newsgroups
"""

import torch

from mil_benchmarks.reference_models import TorchMIL
from mil_benchmarks.reference_models.pytorch.aggregators.mi_net import MiNet

PENALTY = 0.001
SLOWING = 0.0001


def module(instance_shape, classes):
    """It starts as a Keras network does."""
    network = MiNet(instance_shape, classes)
    for layer in [*network.layers, *network.classifiers]:
        torch.nn.init.xavier_uniform_(layer.weight)
        torch.nn.init.zeros_(layer.bias)
    return network


def optimizer(parameters, lr):
    # Keras adds the penalty times the squared weights to the loss, and leaves the biases alone.
    weights = {"params": [each for each in parameters if each.ndim > 1]}
    biases = {"params": [each for each in parameters if each.ndim == 1], "weight_decay": 0}
    return torch.optim.SGD(
        [weights, biases], lr, momentum=0.9, weight_decay=2 * PENALTY, nesterov=True, fused=True
    )


def schedule(optimizer, total_steps):
    """Taking `total_steps` makes it move on after each step."""
    return torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 / (1 + SLOWING * step))


def model():
    return TorchMIL(
        module,
        epochs=50,
        batch_size=1,
        learning_rate=0.001,
        optimizer=optimizer,
        schedule=schedule,
        scaling="none",
    )
