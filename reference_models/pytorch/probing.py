"""Finds out, by trying, how a module must be given its bags to be trained as it is written."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError

from .batches import Batches
from .counters import counters_kept
from .devices import full_precision
from .inputs import Inputs
from .loss_probing import LossProbe
from .module_calls import ModuleCalls
from .module_outputs import raw_logits
from .objectives import CrossEntropy, PartialLikelihood, SquaredError
from .output_ranges import OutputRanges
from .own_modules import own_generators

_BAGS = 8
_INSTANCES = 32
_PADDING = 16
# A module may be written for bags of one size, up to this.
_LONGEST_WHOLE_BAG = 1024
_FIRST = [0, 1, 2, 3]
_SECOND = [4, 5, 6, 7]
# What a module raises when it is given more bags or instances than it was written for.
_MISFITS = (AssertionError, IndexError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Abilities:
    """What a module can be given without a change to its answers.

    Attributes
    ----------
    takes_several, takes_padding : bool
        Several bags of one size in a pass, and bags of any sizes.
    mixes_bags : bool
        In training, one pass lets its bags affect each other, as BatchNorm does.
    loss_mixes_bags : bool
        The loss is no sum over the bags.
    is_random : bool
        It draws random numbers at test time.
    """

    takes_several: bool = False
    takes_padding: bool = False
    mixes_bags: bool = False
    loss_mixes_bags: bool = False
    is_random: bool = False

    def can_batch(self, sizes: Array) -> bool:
        return self.takes_padding or (self.takes_several and not np.ptp(sizes))


class Probe:
    """Eight short bags from the training bags, and the questions that they answer."""

    def __init__(self, calls: ModuleCalls, batches: Batches) -> None:
        self.calls = calls
        self.module = calls.module
        sizes = batches.bags.sizes
        chosen = np.resize(np.argsort(-sizes, kind="stable")[:_BAGS], _BAGS)
        limit = _INSTANCES if np.ptp(sizes) else _LONGEST_WHOLE_BAG
        inputs = batches.padded(chosen, min(limit, int(sizes[chosen].min())))
        # Unlike scales tell the bags apart, even if the data has only a few.
        scales = torch.linspace(0.5, 2, _BAGS).reshape(-1, *[1] * (inputs.x.ndim - 1))
        self._inputs = inputs._replace(x=inputs.x * scales.to(inputs.x.device))
        self._batches = batches
        self._labels = np.asarray(batches.bags.labels)

    @cached_property
    def _targets(self) -> Tensor:
        distinct = np.unique(self.calls.objective.targets(self._labels), axis=0)
        chosen = [0, -1, 0, -1]
        if isinstance(self.calls.objective, PartialLikelihood):
            # The longest follow-up, two late events and the first, so that there are pairs.
            first_event = int(np.searchsorted(distinct[:, 0], 1))
            chosen = [first_event - 1, -1, first_event, -2]
        return self._batches.tensor(distinct[np.array(chosen) % len(distinct)])

    def abilities(self, batch_size: int) -> Abilities:
        """The module and the random generators are left as they were, but for its lazy layers."""
        self.module.eval()
        self._build_lazy_layers()
        with self._without_trace(), _weights_stirred(self.module):
            self._read_outputs()
            is_random = self._is_random()
            can_stack = self._can_stack(batch_size)
            self._read_loss(can_stack)
            with _training(self.module):
                mixes_bags = (
                    self._first_depends_on_others() if can_stack else _has_batch_norm(self.module)
                )
                loss_mixes_bags = self._loss_mixes_bags(can_stack)
                if batch_size == 1 and mixes_bags:
                    self._check_trains_on_one_bag()
            is_coupled = mixes_bags or loss_mixes_bags
            takes_several = can_stack and (is_coupled or (not is_random and self._stacks_right()))
            takes_padding = takes_several and self._pads_right() and self._pads_right_in_training()
        return Abilities(takes_several, takes_padding, mixes_bags, loss_mixes_bags, is_random)

    def still_holds(self, abilities: Abilities) -> bool:
        """For the trained module, in which a fault may show that its first weights hid."""
        if abilities.is_random or not abilities.takes_several:
            return True
        self.module.eval()
        with self._without_trace():
            if not self._agree(self._logits_alone, lambda: self.calls.logits(self._bags(_FIRST))):
                return False
            return not abilities.takes_padding or self._padding_keeps(self.calls.logits)

    def _build_lazy_layers(self) -> None:
        """Also finds out whether the module takes a sparse adjacency."""
        calls = self.calls

        def there_and_back() -> None:
            logits = calls.logits_in(calls.output(self._bags([0])), 1)
            if logits.requires_grad:
                trained = [each for each in self.module.parameters() if each.requires_grad]
                torch.autograd.grad(logits.sum(), trained, allow_unused=True)

        if calls.adapter.needs_positions and calls.adapter.gives_sparse_adjacency:
            try:
                there_and_back()
            except (*_MISFITS, TypeError):
                calls.adapter.gives_sparse_adjacency = False
        with torch.no_grad():
            calls.logits(self._bags([0]))

    def _is_random(self) -> bool:
        first, *others = (self._trial(lambda: self.calls.logits(self._bags([0]))) for _ in range(4))
        is_random = not all(_are_close(first, other, 1e-4) for other in others)
        if is_random and not getattr(self.module, "random_at_test", self.calls.adapter.is_known):
            raise self._refusal(
                "gives one bag different answers at test time",
                "If it calls F.dropout, give that training=self.training. If it is meant to be "
                "random, set random_at_test = True on it.",
            )
        return is_random

    def _can_stack(self, batch_size: int) -> bool:
        if not self._succeeds(lambda: self.calls.logits(self._bags(_FIRST))):
            return False
        if not self._first_depends_on_others():
            return True
        # A slight effect is that of a shared scale, as in Nystrom attention.
        is_known = self.calls.adapter.is_known
        if batch_size > 1 and not is_known and self._first_depends_on_others(0.05):
            raise self._refusal(
                "answers for a bag according to the other bags of its batch, even at test time",
                "Check the axes of its softmax and its normalisation, or give batch_size=1.",
            )
        return False

    def _read_outputs(self) -> None:
        """Find out whether the module ends in a sigmoid, or in anything else that is bounded."""
        calls = self.calls

        def outputs() -> Tensor:
            each = (calls.adapter.prediction(self._bags([at])) for at in (0, 3, 7))
            return torch.stack([raw_logits(output).flatten() for output in each])

        ranges = OutputRanges(self.module, lambda: self._trial(outputs))
        if isinstance(calls.objective, SquaredError):
            calls.objective = ranges.reachable(calls.objective, self._labels)
        elif not isinstance(calls.objective, PartialLikelihood):
            calls.link = ranges.link()

    def _read_loss(self, can_stack: bool) -> None:
        calls = self.calls
        calls.adapter.prepare(
            has_classes=isinstance(calls.objective, CrossEntropy),
            has_given_loss=calls.given_loss is not None,
            example=self._bags([0]),
        )
        together = _FIRST if can_stack or calls.joins_passes else [0]
        passes = partial(self._passes, can_stack=can_stack)
        probe = LossProbe(calls, passes, self._targets, self._seeded, together)
        if calls.has_own_bag_loss:
            # Dropout would hide that the loss of several bags is the mean of each one's.
            with _training(self.module, _is_no_dropout):
                probe.choose_form()
        with _training(self.module):
            probe.note_returned_loss()
            if calls.given_loss is not None:
                probe.check_all_is_trained()

    def _passes(self, chosen: list[int], can_stack: bool) -> list[Inputs]:
        return [self._bags(chosen)] if can_stack else [self._bags([at]) for at in chosen]

    def _check_trains_on_one_bag(self) -> None:
        if not self._succeeds(lambda: self.calls.output(self._bags([0]))):
            raise self._refusal("cannot be trained on one bag a step", "Raise batch_size.")

    def _first_depends_on_others(self, tolerance: float = 1e-5) -> bool:
        def first_beside(others: list[int]) -> Tensor:
            return self.calls.logits_in(self.calls.output(self._bags([0, *others])), 4)[0]

        return not self._agree(
            lambda: first_beside([1, 2, 3]), lambda: first_beside([5, 6, 7]), tolerance
        )

    def _loss_mixes_bags(self, can_stack: bool) -> bool:
        """A sum over bags gives two batches the same total when they swap some bags."""
        if not self.calls.has_own_loss or not (can_stack or self.calls.joins_passes):
            return False

        def loss_of(chosen: list[int]) -> float:
            passes = self._passes(chosen, can_stack)
            return float(self._seeded(lambda: self.calls.loss(passes, self._targets)))

        try:
            whole = [loss_of(_FIRST), loss_of(_SECOND)]
            swaps = [([0, 1, 6, 7], [4, 5, 2, 3]), ([0, 5, 2, 7], [4, 1, 6, 3])]
            gaps = [loss_of(one) + loss_of(other) - sum(whole) for one, other in swaps]
        except _MISFITS:
            if self.calls.given_loss is not None:
                raise
            return False  # It is written for one bag at a time.
        return max(map(abs, gaps)) > 4e-6 * sum(map(abs, whole))

    def _stacks_right(self) -> bool:
        """Not so for a module that adds up its loss over a batch, for one."""

        def mean_loss_alone() -> Tensor:
            losses = (self.calls.loss([self._bags([at])], self._targets[[at]]) for at in _FIRST)
            return torch.stack(list(losses)).mean()

        if not self._agree(self._logits_alone, lambda: self.calls.logits(self._bags(_FIRST))):
            return False
        if self.calls.given_loss is not None or not self.calls.has_own_loss:
            return True
        with _training(self.module, _is_no_dropout) if self.calls.returns_loss else nullcontext():
            return self._agree(mean_loss_alone, lambda: self._loss(self._bags(_FIRST)))

    def _pads_right(self) -> bool:
        if not self._padding_keeps(self.calls.logits):
            return False
        return not self.calls.has_own_loss or self._padding_keeps(self._loss)

    def _pads_right_in_training(self) -> bool:
        """Random layers stay off, because padding would change their draws."""
        with _training(self.module, _is_no_dropout):
            first, again = (self._trial(lambda: self._loss(self._bags(_FIRST))) for _ in range(2))
            if _are_close(first, again, 1e-6):
                return self._padding_keeps(self._loss)
        with _training(self.module, _is_batch_norm):
            return self._padding_keeps(self._loss)

    def _padding_keeps(self, answer: Callable[[Inputs], Tensor]) -> bool:
        plain = self._bags(_FIRST)
        shape = (len(_FIRST), _PADDING, *plain.x.shape[2:])
        # Loud noise shows a leak that zeros would hide until the weights have grown.
        noise = 10 * torch.randn(shape, generator=torch.Generator().manual_seed(0))
        padded = plain._replace(
            x=torch.cat([plain.x, noise.to(plain.x.device)], dim=1),
            mask=torch.nn.functional.pad(plain.mask, (0, _PADDING)),
        )
        if plain.coords is not None:
            padded = padded._replace(
                coords=torch.nn.functional.pad(plain.coords, (0, 0, 0, _PADDING))
            )
        return self._agree(lambda: answer(plain), lambda: answer(padded))

    def _bags(self, chosen: list[int]) -> Inputs:
        return self._inputs.of_bags(chosen)

    def _logits_alone(self) -> Tensor:
        return torch.cat([self.calls.logits(self._bags([at])) for at in _FIRST])

    def _loss(self, inputs: Inputs) -> Tensor:
        return self.calls.loss([inputs], self._targets)

    def _agree(
        self, first: Callable[[], Tensor], second: Callable[[], Tensor], tolerance: float = 1e-3
    ) -> bool:
        try:
            return _are_close(self._seeded(first), self._seeded(second), tolerance)
        except _MISFITS:
            return False

    def _succeeds(self, call: Callable[[], Any]) -> bool:
        try:
            self._seeded(call)
        except _MISFITS:
            return False
        return True

    def _seeded(self, call: Callable[[], Any]) -> Any:
        """`_trial`, with the same random numbers each time."""
        with own_generators(self._inputs.x.device, seed=0):
            return self._trial(call)

    def _trial(self, call: Callable[[], Any]) -> Any:
        with counters_kept(self.module, self.calls.given_loss), torch.no_grad():
            return call()

    @contextmanager
    def _without_trace(self) -> Iterator[None]:
        with (
            full_precision(self._inputs.x.device),
            own_generators(self._inputs.x.device),
            counters_kept(self.module, self.calls.given_loss),
        ):
            yield

    def _refusal(self, problem: str, advice: str) -> InputError:
        return InputError(f"{type(self.module).__name__} {problem}. {advice}")


@contextmanager
def _weights_stirred(module: Any) -> Iterator[None]:
    """Weights that start at zero would hide all that comes before them."""
    tensors = {**dict(module.named_parameters()), **dict(module.named_buffers())}
    is_lazy = torch.nn.parameter.is_lazy
    saved = {name: each.detach().clone() for name, each in tensors.items() if not is_lazy(each)}
    with torch.no_grad():
        for weights in module.parameters():
            if not is_lazy(weights) and weights.numel() and weights.abs().max() < 0.01:
                weights.add_(0.1 * torch.randn_like(weights))
    try:
        yield
    finally:
        tensors = {**dict(module.named_parameters()), **dict(module.named_buffers())}
        for name, values in saved.items():
            tensors[name].data = values


@contextmanager
def _training(module: Any, is_on: Callable[[Any], bool] = lambda _: True) -> Iterator[None]:
    module.train()  # The module may keep some of its layers off.
    for layer in module.modules():
        layer.training = layer.training and is_on(layer)
    try:
        yield
    finally:
        module.eval()


def _is_no_dropout(layer: Any) -> bool:
    return "Dropout" not in type(layer).__name__


def _is_batch_norm(layer: Any) -> bool:
    return getattr(layer, "running_mean", None) is not None


def _has_batch_norm(module: Any) -> bool:
    return any(layer.training and _is_batch_norm(layer) for layer in module.modules())


def _are_close(first: Tensor, second: Tensor, tolerance: float) -> bool:
    margin = tolerance * (0.1 + float(first.nan_to_num(0, 0, 0).abs().max()))
    if first.shape != second.shape:
        return False
    return bool(torch.allclose(first, second, 0, margin, equal_nan=True))
