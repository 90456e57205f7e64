"""The training and prediction steps of a network, on any Keras backend."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.errors import InputError

from ..keras_imports import Tensor, keras, ops
from .feed import Feed
from .packed import PackedNetwork


class Steps(ABC):
    @abstractmethod
    def train(self, instances: Array, slots: Array, labels: Array) -> tuple[float, float]:
        """Take one step. Returns the batch's mean loss, and how many of its bags were right."""

    @abstractmethod
    def _bag_outputs(self, instances: Array, slots: Array) -> Array: ...

    @abstractmethod
    def _instance_outputs(self, instances: Array) -> Array: ...

    def outputs(self, feed: Feed, chosen: Array) -> Array:
        return np.concatenate([self._bag_outputs(*batch) for batch in feed.in_order(chosen)])

    def instance_outputs(self, feed: Feed) -> Array:
        batches = feed.in_order(np.arange(len(feed.bags)))
        return np.concatenate([self._instance_outputs(instances) for instances, _ in batches])


def steps_for(network: PackedNetwork, learning_rate: Any = None) -> Steps:
    """Without a learning rate, the steps can only predict."""
    backend = keras.backend.backend()
    if learning_rate is not None and backend not in ("tensorflow", "torch", "jax"):
        raise InputError(
            f"Keras cannot train on its {backend} backend. "
            "Set KERAS_BACKEND to tensorflow, torch or jax."
        )
    kind = TensorFlowSteps if backend == "tensorflow" else PortableSteps
    return kind(network, None if learning_rate is None else keras.optimizers.Adam(learning_rate))


class TensorFlowSteps(Steps):
    """Each step is traced once, for bags of any size."""

    def __init__(self, network: PackedNetwork, optimizer: Any) -> None:
        import tensorflow as tf

        def traced(function: Any, *signature: Any) -> Any:
            return tf.function(function, input_signature=signature, autograph=False)

        def train(instances: Tensor, slots: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
            with tf.GradientTape() as tape:
                outputs = network((instances, slots), training=True)
                loss = ops.mean(keras.losses.categorical_crossentropy(labels, outputs))
                loss += sum(network.losses)
            optimizer.apply(tape.gradient(loss, network.trainable_variables))
            return loss, outputs

        if optimizer is not None:
            optimizer.build(network.trainable_variables)
        instances = tf.TensorSpec(network.trunk.input_shape)
        slots = tf.TensorSpec((None, network.length), tf.int32)
        self._train = traced(train, instances, slots, tf.TensorSpec((None, network.head.classes)))
        self._bags = traced(lambda *inputs: network(inputs), instances, slots)
        self._alone = traced(network.alone, instances)

    def train(self, instances: Array, slots: Array, labels: Array) -> tuple[float, float]:
        loss, outputs = self._train(instances, slots, labels)
        return float(loss), float(np.sum(outputs.numpy().argmax(1) == labels.argmax(1)))

    def _bag_outputs(self, instances: Array, slots: Array) -> Array:
        return np.asarray(self._bags(instances, slots))

    def _instance_outputs(self, instances: Array) -> Array:
        return np.asarray(self._alone(instances))


class PortableSteps(Steps):
    """Through Keras's own trainer, for PyTorch and JAX."""

    def __init__(self, network: PackedNetwork, optimizer: Any) -> None:
        self.network, self.trainer = network, _Trainer(network)
        if optimizer is not None:
            self.trainer.compile(optimizer, "categorical_crossentropy", metrics=["accuracy"])

    def train(self, instances: Array, slots: Array, labels: Array) -> tuple[float, float]:
        self.trainer.reset_metrics()
        loss, accuracy = self.trainer.train_on_batch(self._inputs(instances, slots), labels)
        return float(loss), round(float(accuracy) * len(labels))

    def _bag_outputs(self, instances: Array, slots: Array) -> Array:
        return np.asarray(self.trainer.predict_on_batch(self._inputs(instances, slots)))

    def _instance_outputs(self, instances: Array) -> Array:
        outputs = self.network.alone(ops.convert_to_tensor(_in_few_shapes(instances)))
        return np.asarray(ops.convert_to_numpy(outputs))[: len(instances)]

    def _inputs(self, instances: Array, slots: Array) -> tuple[Array, Array]:
        """On JAX, masked padding also brings the number of slots up to a power of two."""
        if keras.backend.backend() == "jax" and self.network.masked and not self.network.length:
            more = _power_of_two(slots.shape[1]) - slots.shape[1]
            slots = np.pad(slots, [(0, 0), (0, more)], constant_values=-1)
        return _in_few_shapes(instances), slots


class _Trainer(keras.Model):  # type: ignore[misc]
    """Holds the optimizer and the metrics, so that they are not saved with the network."""

    def __init__(self, network: PackedNetwork) -> None:
        super().__init__()
        self.network, self.built = network, True

    def call(self, inputs: tuple[Tensor, Tensor], training: bool = False) -> Tensor:
        return self.network(inputs, training=training)


def _in_few_shapes(instances: Array) -> Array:
    """JAX compiles anew for each shape, so there the instances are repeated up to a power of two.

    No slot points to the added ones.
    """
    if keras.backend.backend() != "jax":
        return instances
    return instances[np.arange(_power_of_two(len(instances))) % len(instances)]


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
