"""A module's logits, loss and instance scores, whichever convention it is written in."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from torch import Tensor

from mil_benchmarks.utils.errors import InputError

from . import module_outputs
from .adapters import adapter_for
from .adapters.plain import parameters_of
from .devices import without_autocast
from .inputs import Inputs
from .objectives import CrossEntropy, Objective

Losses = dict[str, Tensor]
BAG_LOSS = "bag_loss"


class LossForm(NamedTuple):
    """How a user's loss wants its arguments. The probe finds that out."""

    takes_logits: bool = False
    takes_column: bool = False
    takes_floats: bool = False

    def of_labels(self, y: Tensor) -> Tensor:
        y = y.float() if self.takes_floats else y
        return y[:, None] if self.takes_column and y.ndim == 1 else y


class ModuleCalls:
    """`loss` is the user's function of an output and the targets, if there is one.

    Attributes
    ----------
    link : str
        What the module's outputs are, if they are not logits. See `module_outputs.as_logits`.
    returns_loss : bool
        Whether `forward` returns a loss that must be added.
    """

    def __init__(
        self, module: Any, objective: Objective, loss: Callable[..., Any] | None = None
    ) -> None:
        self.module = module
        self.adapter = adapter_for(module)
        self.objective = objective
        self.given_loss = loss
        self.form = LossForm()
        self.link = ""
        self.returns_loss = False
        self._loss_takes_epoch = "epoch" in parameters_of(loss)

    @property
    def has_own_loss(self) -> bool:
        """Whether the loss is one number for all bags of a pass."""
        return self.given_loss is not None or self.adapter.computes_loss or self.returns_loss

    @property
    def has_own_bag_loss(self) -> bool:
        """Whether the user's code, and not the objective, judges a bag's answer."""
        is_whole = self.adapter.computes_loss and not self.adapter.takes_bag_loss
        return self.given_loss is not None or is_whole

    @property
    def joins_passes(self) -> bool:
        """Whether the loss can take bags together that passed the module one by one."""
        return self.given_loss is not None and not self.adapter.computes_loss

    def logits(self, inputs: Inputs) -> Tensor:
        """To predict with."""
        return self.logits_in(self.adapter.prediction(inputs), len(inputs.x))

    def output(self, inputs: Inputs) -> Any:
        return self.adapter.output(inputs)

    def logits_in(self, output: Any, bags: int) -> Tensor:
        logits = module_outputs.as_logits(module_outputs.raw_logits(output), self.link)
        are_classes = isinstance(self.objective, CrossEntropy)
        return module_outputs.shaped(logits, bags, self.objective.outputs, are_classes=are_classes)

    def loss(self, passes: Sequence[Inputs], targets: Tensor) -> Tensor:
        return total_of(self.losses(passes, targets))

    def losses(self, passes: Sequence[Inputs], targets: Tensor) -> Losses:
        """The parts of the loss, each a mean over the bags. Several passes need `joins_passes`."""
        if self.adapter.computes_loss:
            (inputs,) = passes
            y = targets if self.adapter.takes_bag_loss else self.form.of_labels(targets)
            return _named(self.adapter.own_loss(inputs, y, self.bag_loss), BAG_LOSS)
        output = self._joined_output(passes)
        with without_autocast(targets.device):
            losses = self._bag_losses(output, targets)
        # A module may return its loss in training alone.
        if self.returns_loss and module_outputs.loss_in(output) is not None:
            extra = _named(module_outputs.loss_in(output), "extra_loss")
            losses |= {name + "_extra" * (name in losses): part for name, part in extra.items()}
        return losses

    def validation_loss(self, passes: Sequence[Inputs], targets: Tensor) -> Tensor:
        """The loss of the bags' answers, without a method's further losses if they can be told."""
        if self.given_loss is None:
            return self.loss(passes, targets)
        output = self._joined_output(passes)
        if self.adapter.computes_loss:
            output = module_outputs.raw_logits(output)
        return self.bag_loss(output, targets)

    def bag_loss(self, output: Any, targets: Tensor) -> Tensor:
        with without_autocast(targets.device):
            return total_of(self._bag_losses(output, targets))

    def _bag_losses(self, output: Any, targets: Tensor) -> Losses:
        if self.given_loss is None:
            logits = self.logits_in(output, len(targets))
            return {BAG_LOSS: self.objective.mean_loss(logits, targets)}
        if self.form.takes_logits or isinstance(output, Tensor):
            output = module_outputs.raw_logits(output)
        named = {"epoch": self.adapter.epoch} if self._loss_takes_epoch else {}
        return _named(self.given_loss(output, self.form.of_labels(targets), **named), BAG_LOSS)

    def own_instance_scores(self, inputs: Inputs, method: str) -> Tensor | None:
        """`(bags, instances, columns)`, or None if the module offers none."""
        scores = self.adapter.instance_scores(inputs, method)
        if scores is None:
            return None
        if scores.ndim == 3 and scores.shape[:2] != inputs.mask.shape:
            scores = scores.transpose(1, 2)
        if scores.shape[:2] != inputs.mask.shape or scores.ndim > 3:
            raise InputError(
                f"The module's instance scores must have the mask's shape "
                f"{tuple(inputs.mask.shape)}, or a further axis of classes, not "
                f"{tuple(scores.shape)}."
            )
        return scores.detach().reshape(*inputs.mask.shape, -1)

    def _joined_output(self, passes: Sequence[Inputs]) -> Any:
        outputs = [self.output(inputs) for inputs in passes]
        return outputs[0] if len(outputs) == 1 else module_outputs.joined(outputs)


def total_of(losses: Losses) -> Tensor:
    first, *others = losses.values()
    return sum(others, first)


def _named(loss: Any, default_name: str) -> Losses:
    parts = loss if isinstance(loss, Mapping) else {default_name: loss}
    tensors = {str(name): part.mean() for name, part in parts.items() if isinstance(part, Tensor)}
    if not tensors:
        raise InputError(
            f"A loss must be a tensor or a dictionary of them, not {type(loss).__name__}."
        )
    return tensors
