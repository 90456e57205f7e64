"""Step 2: two instances are similar when each ranks high under the other's classifier."""

import numpy as np
from scipy.sparse import csr_array, vstack

from mil_benchmarks.utils.arrays import Array, offsets_of

from ..common.features import blocks, distance_blocks, gaussian


def confidences(classifiers: Array, vectors: Array) -> Array:
    """U[i, j]: the score that classifier i gives to instance j. Its last entry is its bias."""
    return np.asarray(classifiers[:, :-1] @ vectors.T + classifiers[:, -1:])


def self_confidences(classifiers: Array, exemplars: Array) -> Array:
    """The diagonal of U."""
    return np.asarray(np.einsum("ij,ij->i", classifiers[:, :-1], exemplars) + classifiers[:, -1])


def discriminative_similarity(
    classifiers: Array, positives: Array, negatives: Array, max_rank: int | None = None
) -> csr_array:
    """S[i, j] = 1 / (r(i, j) r(j, i)) between exemplars. Ranks beyond `max_rank` give no edge."""
    everything = np.vstack([positives, negatives])
    pieces = (
        confidences(classifiers[rows], everything)
        for rows in blocks(len(positives), len(everything) // 4)
    )
    return _mutual([_inverse_ranks(piece, len(positives), max_rank) for piece in pieces])


def gaussian_similarity(vectors: Array, neighbours: int, *, epsilon_graph: bool) -> csr_array:
    """The ablations' stand-ins for S, which do not look at the negatives.

    Either the same mutual ranks, by Euclidean distance; or Gaussian weights between all instances
    within the distance at which an instance has `neighbours` neighbours on average.
    """
    count = len(vectors)
    if not epsilon_graph:
        pieces = (1 / (1 + distances) for _, distances in distance_blocks(vectors, vectors))
        return _mutual([_inverse_ranks(piece, count, neighbours) for piece in pieces])
    sample = vectors[:: 1 + count // 500]
    sampled = np.concatenate([piece.ravel() for _, piece in distance_blocks(sample, vectors)])
    reach = max(float(np.quantile(sampled, min(1, (neighbours + 1) / count))), 1e-12)
    rows = (gaussian(d, 1 / reach) * (d <= reach) for _, d in distance_blocks(vectors, vectors))
    graph = vstack([csr_array(piece) for piece in rows], "csr")
    return _without_loops(graph.minimum(graph.T))


def _inverse_ranks(confidence: Array, columns: int, max_rank: int | None) -> csr_array:
    """1 / r for the first `columns`, where the confidence is positive. Ties go to the earlier."""
    width = confidence.shape[1]
    depth = min(max_rank or width, max(1, np.count_nonzero(confidence > 0, axis=1).max()))
    # Positive floats sort as their bits do. With the column in the low half, one fast sort of
    # integers does the work of a stable argsort.
    keys = confidence.astype(np.float32, copy=False).view(np.int32).astype(np.int64)
    keys *= -(2**32)
    keys += np.arange(width)
    keys.partition(depth - 1, axis=1)
    best = np.sort(keys[:, :depth], axis=1)
    column = best.astype(np.int32)
    kept = (best < 0) & (column < columns)
    inverse = np.broadcast_to(1 / np.arange(1, depth + 1, dtype=np.float32), kept.shape)
    starts = offsets_of(kept.sum(1)).astype(np.int32)
    return csr_array((inverse[kept], column[kept], starts), (len(confidence), columns))


def _mutual(inverse_ranks: list[csr_array]) -> csr_array:
    transposed = vstack(inverse_ranks, "csr").T.tocsr()  # Transposing also sorts the indices.
    return _without_loops(transposed.multiply(transposed.T.tocsr()))


def _without_loops(graph: csr_array) -> csr_array:
    graph = csr_array(graph)
    rows = np.repeat(np.arange(graph.shape[0]), np.diff(graph.indptr))
    graph.data[rows == graph.indices] = 0
    graph.eliminate_zeros()
    graph.sort_indices()
    return graph
