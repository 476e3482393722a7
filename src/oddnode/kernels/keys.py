"""Keys of 64 bits for texts and rows. A watcher's state holds them, so they must never change."""

from collections.abc import Iterable

import numpy as np

from oddnode.kernels import kernel

_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_SPLIT_MIX = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_SHIFTS = np.uint64(30), np.uint64(27), np.uint64(31)


def keys_of(texts: Iterable[object]) -> np.ndarray:
    """A uint64 for each text, the same on every machine. The id 7 has the key of "7"."""
    encoded = [str(text).encode(errors="surrogatepass") for text in texts]
    starts = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return keys_of_bytes(starts, np.frombuffer(b"".join(encoded), np.uint8))


def keys_of_bytes(starts: np.ndarray, letters: np.ndarray) -> np.ndarray:
    """The same for texts in UTF-8, of which number i is `letters[starts[i]:starts[i + 1]]`."""
    keys, starts, letters = np.empty(len(starts) - 1, np.uint64), starts.view(), letters.view()
    starts.flags.writeable = letters.flags.writeable = False  # so that the kernel has one signature
    _hash_texts(starts, letters, keys)
    return keys


@kernel
def mix_into(keys: np.ndarray, words: np.ndarray) -> None:
    """Make each key depend on one more uint64."""
    for at in range(len(keys)):
        keys[at] = _scrambled(keys[at] * _FNV_PRIME + words[at])


@kernel
def _hash_texts(starts: np.ndarray, letters: np.ndarray, keys: np.ndarray) -> None:
    """FNV-1a."""
    for at in range(len(keys)):
        key = _FNV_START
        for place in range(starts[at], starts[at + 1]):
            key = (key ^ np.uint64(letters[place])) * _FNV_PRIME
        keys[at] = _scrambled(key)


@kernel
def _scrambled(key: np.uint64) -> np.uint64:
    """The last step of SplitMix64, after which every bit depends on every other."""
    key = (key ^ (key >> _SHIFTS[0])) * _SPLIT_MIX[0]
    key = (key ^ (key >> _SHIFTS[1])) * _SPLIT_MIX[1]
    return key ^ (key >> _SHIFTS[2])
