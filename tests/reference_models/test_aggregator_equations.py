"""Each aggregator against its equations, written again with loops, for one bag in NumPy."""

import math
import sys
from itertools import combinations, product

import numpy as np
import pytest
from scipy.signal import correlate2d
from scipy.special import expit, log_softmax, softmax
from scipy.stats import multivariate_normal

from mil_benchmarks.reference_models.pooled.panther import mixture_of
from mil_benchmarks.reference_models.pytorch.aggregators import AGGREGATORS

torch = pytest.importorskip("torch")
X = np.random.RandomState(0).normal(size=(7, 5))
WIDTH, HEADS = 16, 8


@pytest.fixture(autouse=True)
def _without_gradients():
    with torch.no_grad():
        yield


def made(name, classes=3, **options):
    torch.manual_seed(0)
    record = next(each for each in AGGREGATORS if each.name == name)
    return record((5,), classes, width=WIDTH, **options).double().eval()


def batch(x=X):
    return torch.tensor(x)[None], torch.ones(1, len(x), dtype=torch.bool)


def assert_logits(module, expected, x=X):
    assert module(*batch(x))[0].numpy() == pytest.approx(expected, abs=1e-7)


def losses(module, label):
    parts = module.compute_loss(torch.tensor([label]), *batch(), torch.nn.CrossEntropyLoss())
    return {name: value.item() for name, value in parts.items()}


def linear(layer, values):
    return values @ layer.weight.numpy().T + (0 if layer.bias is None else layer.bias.numpy())


def relu(values, slope=0.0):
    return np.where(values > 0, values, slope * values)


def embedded(layers, x=X, slope=0.0):
    return relu(linear(layers[1], x), slope)


def gated(scores, h):
    return linear(scores.weigh, np.tanh(linear(scores.content, h)) * expit(linear(scores.gate, h)))


def normed(values):
    centred = values - values.mean(-1, keepdims=True)
    return centred / np.sqrt(values.var(-1, keepdims=True) + 1e-5)


def by_heads(q, k, v, attend=None):
    attend = attend or (lambda _, q, k, v: softmax(q @ k.T, axis=1) @ v)
    depth = WIDTH // HEADS
    heads = zip(*(np.split(each, HEADS, axis=1) for each in (q / depth**0.5, k, v)), strict=True)
    return np.hstack([attend(number, *each) for number, each in enumerate(heads)])


def down_the_rows(values, kernel):
    return correlate2d(values, kernel.numpy()[:, None], mode="same")


@pytest.mark.parametrize(("name", "pool"), [("mean-mil", np.mean), ("max-mil", np.max)])
def test_mean_and_max(name, pool):
    m = made(name)
    assert_logits(m, linear(m.classify[1], pool(embedded(m.embed), axis=0)))


def test_mi_net_averages_probabilities_and_adds_losses():
    m, h, probabilities = made("mi-net"), X, []
    for layer, classify in zip(m.layers, m.classifiers, strict=True):
        h = relu(linear(layer, h))
        probabilities.append(softmax(linear(classify, h.max(0))))
    assert_logits(m, np.log(np.mean(probabilities, axis=0)))
    assert sum(losses(m, 2).values()) == pytest.approx(-np.log(probabilities)[:, 2].sum())


def test_dsmil():
    m = made("dsmil")
    h = embedded(m.embed)
    scores = linear(m.score, h)
    q = np.tanh(linear(m.query[2], relu(linear(m.query[0], h))))
    vectors = [softmax(q @ q[top] / 128**0.5) @ h for top in scores.argmax(0)]
    streams = scores.max(0), linear(m.classify, np.concatenate(vectors))
    assert_logits(m, np.mean(streams, axis=0))
    assert sum(losses(m, 1).values()) == pytest.approx(-log_softmax(streams, axis=1)[:, 1].mean())


def test_conjunctive():
    m = made("conjunctive")
    h = embedded(m.embed[0])
    weights = expit(linear(m.weigh[2], np.tanh(linear(m.weigh[0], h))))
    assert_logits(m, (weights * linear(m.classify, h)).mean(0))


def test_dtfd():
    m = made("dtfd", pseudo_bags=3)
    parts = [embedded(m.embed)[start::3] for start in range(3)]
    pooled = np.array([softmax(gated(m.scores[0], h)[:, 0]) @ h for h in parts])
    assert_logits(m, linear(m.classifiers[1], softmax(gated(m.scores[1], pooled)[:, 0]) @ pooled))
    first_tier = -log_softmax(linear(m.classifiers[0], pooled), axis=1)[:, 0].mean()
    assert losses(m, 0)["pseudo_bag_loss"] == pytest.approx(first_tier)


def test_dtfds_second_tier_does_not_train_the_first():
    m = made("dtfd")
    with torch.enable_grad():
        m(*batch()).sum().backward()
    trained = {
        name.rsplit(".", 1)[0] for name, each in m.named_parameters() if each.grad is not None
    }
    assert all(name.startswith(("scores.1", "classifiers.1")) for name in trained)
    assert "classifiers.1" in trained


def test_acmil():
    m = made("acmil", maps=3)
    h = embedded(m.embed)
    maps = softmax(gated(m.scores, h), axis=0).T
    assert_logits(m, linear(m.classify, maps.mean(0) @ h))
    cosines = [a @ b / np.linalg.norm(a) / np.linalg.norm(b) for a, b in combinations(maps, 2)]
    branches = [-log_softmax(linear(b, a @ h))[1] for b, a in zip(m.branches, maps, strict=True)]
    assert losses(m, 1)["diversity_loss"] == pytest.approx(np.mean(cosines))
    assert losses(m, 1)["branch_loss"] == pytest.approx(np.mean(branches))


@pytest.mark.parametrize(
    ("size", "share", "count"),
    [(19, 0.6, 0), (21, 0.6, 1), (60, 0.6, 3), (500, 0.6, 6), (500, 0, 0)],
)
def test_acmil_drops_top_instances_in_training_but_at_most_a_twentieth(size, share, count):
    m = made("acmil", maps=1, dropped_share=share)
    x = torch.randn(1, size, *batch()[0].shape[2:], dtype=torch.double)
    mask = torch.ones(1, size, dtype=torch.bool)
    top = m.attention(x, mask)[0].argsort(descending=True)[:10].tolist()
    dropped = np.flatnonzero(m.train().attention(x, mask)[0] == 0)
    assert len(dropped) == count
    assert set(dropped) < set(top)


def test_ilra():
    def block(b, queries, keys):
        outer = [linear(*pair) for pair in zip(b.outer, (queries, keys, keys), strict=True)]
        out = outer[0] + linear(b.combine, by_heads(*map(linear, b.inner, outer)))
        out = normed(out)
        out = normed(out + relu(linear(b.feed, out)))
        if b.gate is None:
            return out
        return out * linear(b.gate, queries) * expit(linear(b.gate, queries))

    m = made("ilra", rank=2)
    h = embedded(m.embed)
    for at in range(2):
        h = block(m.spread[at], h, block(m.gather[at], m.latents[at][0].numpy(), h))
    assert_logits(m, linear(m.classify, block(m.pool, m.query[0].numpy(), h)[0]))


@pytest.mark.parametrize("dot_product", [False, True])
def test_wikg_in_blocks(dot_product, monkeypatch):
    m = made("wikg", neighbours=3, dot_product=dot_product)
    monkeypatch.setattr(sys.modules[type(m).__module__], "_PAIRS_AT_ONCE", 14)
    h = embedded(m.embed, slope=0.01)
    h = (h + h.mean(0)) / 2
    tails, nodes = linear(m.tail, h), []
    for head in linear(m.head, h):
        near = tails[np.argsort(-tails @ head)[:3]]
        shares = softmax(near @ head / WIDTH**0.5)[:, None]
        gates = np.tanh(head + shares * near + (1 - shares) * head)
        message = (
            softmax((near * gates).sum(1) if dot_product else near.sum(1) * gates.sum(1)) @ near
        )
        both = linear(m.of_sum[0], head + message), linear(m.of_product[0], head * message)
        nodes.append(relu(np.array(both), 0.01).sum(0))
    assert_logits(m, linear(m.classify[1], normed(np.mean(nodes, axis=0))))


@pytest.mark.parametrize("has_landmarks", [False, True])
def test_transmil(has_landmarks):
    def through_landmarks(q, k):
        q_marks, k_marks = (each.reshape(8, -1, each.shape[1]).mean(1) for each in (q, k))
        return [
            softmax(a @ b.T, axis=1) for a, b in ((q, k_marks), (q_marks, k_marks), (q_marks, k))
        ]

    def attention(layer, tokens):
        zeros = np.zeros((-len(tokens) % 8 * has_landmarks, WIDTH))
        q, k, v = np.split(linear(layer.project, np.vstack([zeros, normed(tokens)])), 3, axis=1)
        heads = zip(np.split(q / 2**0.5, HEADS, axis=1), np.split(k, HEADS, axis=1), strict=True)
        kernels = [through_landmarks(*each) for each in heads] if has_landmarks else []

        def attend(head, q, k, v):
            weights = softmax(q @ k.T, axis=1)
            if has_landmarks:
                left, a, right = kernels[head]
                z, eye = a.T / max(each[1].sum(0).max() for each in kernels), np.eye(8)
                for _ in range(6):
                    z = z @ (13 * eye - a @ z @ (15 * eye - a @ z @ (7 * eye - a @ z))) / 4
                weights = left @ z @ right
            return weights @ v + down_the_rows(v, layer.residual[head])

        return tokens + linear(layer.combine[0], by_heads(q, k, v, attend))[len(zeros) :]

    m = made("transmil", exact_up_to=0 if has_landmarks else None)
    h = embedded(m.embed)
    tokens = attention(m.layers[0], np.vstack([m.class_token[0].numpy(), h, h[:2]]))
    square = tokens[1:].reshape(3, 3, WIDTH).copy()
    for each, channel in product(m.convolutions, range(WIDTH)):
        added = correlate2d(square[..., channel], each.weight[channel, 0].numpy(), mode="same")
        tokens[1:, channel] += added.ravel() + each.bias[channel].item()
    assert_logits(m, linear(m.classify, normed(attention(m.layers[1], tokens)[0])))


def test_rrt():
    def attention(layer, tokens):
        def attend(head, q, k, v):
            logits = q @ k.T
            if layer.positions is not None:
                logits = logits + down_the_rows(logits, layer.positions[head])
            return softmax(logits, axis=1) @ v

        parts = np.split(linear(layer.project, tokens), 3, axis=1)
        return linear(layer.combine[0], by_heads(*parts, attend))

    def plus_by_regions(h, change):
        square = np.vstack([normed(h), np.zeros((36 - len(h), WIDTH))])
        square[regions] = change(square[regions])
        return h + square[: len(h)]

    def across(tokens):
        scores = linear(m.summarise, tokens)
        summaries = np.einsum("rck,rcw->krw", softmax(scores, axis=1), tokens)
        mixed = np.array([attention(m.between, each) for each in summaries])
        spread = (scores - scores.min(1, keepdims=True)) / (np.ptp(scores, 1, keepdims=True) + 1e-8)
        return np.einsum("rck,krw->rcw", softmax(scores, axis=2) * spread, mixed)

    m, x = made("rrt"), np.random.RandomState(1).normal(size=(30, 5))
    regions = np.arange(36).reshape(2, 3, 2, 3).transpose(0, 2, 1, 3).reshape(4, 9)
    h = plus_by_regions(
        embedded(m.embed[0], x), lambda all_: [attention(m.within, r) for r in all_]
    )
    h = normed(plus_by_regions(h, across))
    weights = softmax(linear(m.weigh[2], relu(linear(m.weigh[0], h)))[:, 0])
    assert_logits(m, linear(m.classify, weights @ h), x)


def test_clams_out_of_class_loss():
    m = made("clam", sampled=2, subtyping=True)
    margins = linear(m.cluster, embedded(m.embed))[m.attention(*batch())[0].argsort().numpy()]
    own = np.log1p(np.exp(1 + np.concatenate([margins[:2, 1], -margins[-2:, 1]]))).mean()
    others = np.log1p(np.exp(1 + margins[-2:, [0, 2]])).mean(0).sum()
    assert losses(m, 1)["instance_loss"] == pytest.approx(0.3 * (own + others) / 3)


def test_panthers_step_of_em():
    prototypes = X[:2] + 0.3
    densities = np.array([multivariate_normal(each, 2.0).pdf(X) for each in prototypes])
    weights, means, variances = mixture_of(X, prototypes, 2.0)
    for at, shares in enumerate(densities / densities.sum(0)):
        mean = np.average(X, axis=0, weights=shares)
        assert math.isclose(weights[at], shares.mean(), abs_tol=1e-3)
        assert means[at] == pytest.approx(mean, abs=2e-3)
        assert variances[at] == pytest.approx(np.average((X - mean) ** 2, 0, shares), abs=2e-3)
