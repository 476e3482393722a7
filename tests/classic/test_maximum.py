import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from oddnode.nn.sparse import SparseMatrix


@given(st.integers(0, 999), st.integers(1, 20), st.sampled_from([0, 0.1, 0.7]))
def test_the_maximum_over_neighbours_matches_pytorch(seed, n, density):
    rng = np.random.default_rng(seed)
    matrix = SparseMatrix(sparse.csr_array(rng.random((n, n)) < density), "cpu")
    values = torch.tensor(rng.normal(size=(n, 19)), dtype=torch.float32, requires_grad=True)
    plain = torch.nn.functional.embedding_bag(matrix.indices, values, matrix.indptr[:-1], mode="max")
    found = [
        (out, *torch.autograd.grad(out.square().sum(), values)) for out in (matrix.maximum(values), plain)
    ]
    torch.testing.assert_close(*found)
