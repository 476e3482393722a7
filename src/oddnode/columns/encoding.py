"""From a graph's attributes to the features that detectors read."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from oddnode.columns.codecs import Codec, encode, fit_codec, width
from oddnode.errors import OddnodeError
from oddnode.graph import Graph, Matrix

_FIT_ROWS = 50_000
_BLOCK_ROWS = 16_384
_FEWEST_WORDS = 50
_DENSEST_WORDS = 0.25


@dataclass(frozen=True)
class Encoding:
    """Word-like attributes pass through as a sparse matrix. A table has a codec for each column.

    The fields are plain data: `Encoding(**vars(encoding))` rebuilds one.
    """

    names: list[str]
    codecs: list[Codec] | None

    @classmethod
    def fit(cls, graph: Graph, raw: bool = False) -> "Encoding":
        """Decide by the values, never by how they are stored. `raw` passes any numbers through."""
        names = [column.name for column in graph.columns]
        numeric = all(column.kind in ("number", "boolean") for column in graph.columns)
        if numeric and (raw or _is_word_like(graph.attributes)):
            return cls(names, None)
        rows = np.sort(np.random.default_rng(0).permutation(graph.n_nodes)[:_FIT_ROWS])
        sample = _dense(graph.attributes[rows])
        return cls(names, [fit_codec(*pair) for pair in zip(graph.columns, sample.T, strict=True)])

    @property
    def words(self) -> bool:
        return self.codecs is None

    @property
    def owners(self) -> np.ndarray:
        """For each feature, the position in `names` of the column that it came from."""
        widths = 1 if self.codecs is None else [width(codec) for codec in self.codecs]
        return np.repeat(np.arange(len(self.names)), widths)

    def transform(self, graph: Graph) -> Matrix:
        """A finite row for each node: float64 CSR for words, else dense, centred float32."""
        found = self._find_columns(graph)
        if self.codecs is None:
            return _word_matrix(graph.attributes, found)
        features = np.zeros((graph.n_nodes, max(len(self.owners), 1)), np.float32)
        for start in range(0, graph.n_nodes, _BLOCK_ROWS):
            block = _dense(graph.attributes[start : start + _BLOCK_ROWS]).T
            pairs = zip(self.codecs, found, strict=True)
            encoded = np.hstack([encode(codec, graph.columns[at], block[at]) for codec, at in pairs])
            features[start : start + _BLOCK_ROWS, : encoded.shape[1]] = encoded
        return features

    def _find_columns(self, graph: Graph) -> list[int]:
        position = {column.name: at for at, column in enumerate(graph.columns)}
        for name in self.names:
            if name not in position:
                raise OddnodeError(
                    f"The model was fitted with a column {name!r}, which this graph lacks. "
                    "Add the column, or fit a new model."
                )
        return [position[name] for name in self.names]


def _is_word_like(matrix: Matrix) -> bool:
    n, columns = matrix.shape
    filled = np.count_nonzero(matrix) if isinstance(matrix, np.ndarray) else matrix.nnz
    return columns >= _FEWEST_WORDS and filled <= _DENSEST_WORDS * n * columns


def _word_matrix(matrix: Matrix, columns: list[int]) -> sparse.csr_array:
    words = sparse.csr_array(matrix, dtype=np.float64)
    if columns != list(range(words.shape[1])):
        words = words[:, columns].sorted_indices()
    if np.isnan(words.data).any():
        words = sparse.csr_array((np.nan_to_num(words.data), words.indices, words.indptr), words.shape)
    return words


def _dense(matrix: Matrix) -> np.ndarray:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
