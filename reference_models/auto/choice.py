"""How much each member counts, judged by the answers that it gave for bags it had not seen."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from mil_benchmarks.utils.arrays import Array

from .targets import Target

# Penalties on the squared weights of standardised scores. The small one keeps a clean separation
# from giving certainty.
_ALONE = 0.3
_TOGETHER = 10.0
_TEMPERING = 0.4
_LEAST_SHARE = 0.03
# Even where nothing was learned, the bags are ranked.
_LEAST_SLOPE = 0.01


class Blend(NamedTuple):
    """The scores are `bias` plus each member's answers times its row of `factors`."""

    shares: Array
    factors: Array
    bias: Array


def held_out_loss(scores: Array, target: Target) -> float:
    """After the best stretch and shift, so that it says how well they rank."""
    return _fitted(_standardised(scores[None], target)[0], target, _ALONE)[2]


def blend_of(answers: Array, target: Target) -> Blend:
    """`answers` has the held-out scores of each member.

    Half of the weight goes by each one's own likelihood, which guards small data. The other half
    goes by a joint fit (Breiman 1996), which finds members that complement each other.
    """
    if not len(answers):  # All bags are alike.
        return Blend(np.zeros(0), np.zeros((0, target.outputs)), np.zeros(target.outputs))
    scores, centres, spreads = _standardised(answers, target)
    slopes, _, losses = zip(*(_fitted(each[None], target, _ALONE) for each in scores), strict=True)
    noise = target.noise(min(losses))
    tempering = _TEMPERING * np.sqrt(100 / scores.shape[1]) / target.outputs / noise
    alone = softmax(-tempering * np.array(losses)) * (np.ravel(slopes) + 1e-9)
    together = _fitted(scores, target, _TOGETHER * noise, alone)[0] + 1e-9 * alone
    shares = alone / alone.sum() + together / together.sum()
    shares[shares < min(_LEAST_SHARE * shares.sum(), shares.max())] = 0
    shares /= shares.sum()
    slope, bias = _calibration(np.tensordot(shares, scores, 1), target, _ALONE * noise)
    factors = shares[:, None] * slope / spreads[:, 0]
    return Blend(shares, factors, bias - np.sum(factors * centres[:, 0], axis=0))


def _standardised(answers: Array, target: Target) -> tuple[Array, Array, Array]:
    centres = answers.mean(1, keepdims=True)
    variances = answers.var(1, keepdims=True)
    if not target.has_own_columns:
        variances[:] = variances.mean(2, keepdims=True)
    spreads = np.sqrt(np.where(variances > 1e-20, variances, np.inf))
    return (answers - centres) / spreads, centres, spreads


def _calibration(scores: Array, target: Target, penalty: float) -> tuple[Array, Array]:
    columns = np.eye(target.outputs) if target.has_own_columns else np.ones((1, target.outputs))
    slopes, bias, _ = _fitted(scores * columns[:, None], target, penalty)
    return slopes.clip(_LEAST_SLOPE) @ columns, bias


def _fitted(
    scores: Array, target: Target, penalty: float, start: Any = 0.5
) -> tuple[Array, Array, float]:
    """A weight of at least 0 for each of the scores, a bias for each output, and the loss."""
    from scipy.optimize import minimize

    count = len(scores)
    flat = scores.reshape(count, -1)

    def loss_and_slopes(values: Array) -> tuple[float, Array]:
        weights, bias = np.split(values, [count])
        loss = target.loss((weights @ flat).reshape(scores.shape[1:]) + bias)
        slopes = np.append(flat @ loss.slopes.ravel() + penalty * weights, loss.slopes.sum(0))
        return loss.value + penalty * weights @ weights / 2, slopes

    first = np.append(np.broadcast_to(start, count), np.zeros(target.outputs))
    bounds = [(0, None)] * count + [(None, None)] * target.outputs
    best = minimize(loss_and_slopes, first, jac=True, bounds=bounds, options={"maxiter": 100})
    weights, bias = np.split(best.x, [count])
    return weights, bias, best.fun - penalty * weights @ weights / 2
