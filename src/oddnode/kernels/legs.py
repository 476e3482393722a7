"""Pair the debits and credits of a ledger."""

import numpy as np

from oddnode.kernels import kernel


@kernel
def pair_legs(
    debits: np.ndarray,
    credits: np.ndarray,
    transfers: np.ndarray,
    times: np.ndarray,
    window: float,
    paired: np.ndarray,
) -> None:
    """Mark each credit that has a debit of its own: of the same transfer, and at most `window` apart.

    `debits` and `credits` are rows, in order of transfer and time.
    """
    at = 0
    for credit in credits:
        wanted = transfers[credit], times[credit]
        while at < len(debits) and (transfers[debits[at]], times[debits[at]] + window) < wanted:
            at += 1
        if at == len(debits):
            return
        if transfers[debits[at]] == transfers[credit] and times[debits[at]] <= times[credit] + window:
            paired[credit] = True
            at += 1
