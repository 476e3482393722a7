"""The model file: arrays in safetensors, with everything else as JSON in its header. Nothing is pickled."""

import hashlib
import json
import os
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from oddnode.atomic import PathLike, atomic_path
from oddnode.errors import OddnodeError

FORMAT = 3
_ARRAY = "$array"  # in the JSON, {"$array": name} stands for an array

# Plain data: dicts with text keys, lists, text, numbers, None and numeric arrays, nested at will.
Tree = dict[str, Any]


def write_tree(tree: Tree, path: PathLike) -> None:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise OddnodeError(f"A model cannot hold {value!r:.40}. Keep only numeric arrays and plain data.")
        arrays[name := str(len(arrays))] = np.array(value, order="C")
        return {_ARRAY: name}

    text = json.dumps(tree, default=set_aside)
    header = {"oddnode_format": str(FORMAT), "tree": text, "sha256": _digest(text, arrays)}
    with atomic_path(path) as scratch:
        scratch.write_bytes(save(arrays, header))


def read_tree(path: PathLike) -> Tree:
    if not os.path.isfile(path):  # noqa: PTH113 (Path's can raise)
        raise OddnodeError(f"There is no model file {path}. Check the path, or make one with --save.")
    if not os.access(path, os.R_OK):
        raise OddnodeError(f"Cannot read {path}. Check its permissions.")
    damaged = OddnodeError(f"{path} is cut off, damaged or not an oddnode model. Save the model again.")
    try:
        with safe_open(path, framework="numpy") as file:
            header = file.metadata() or {}
            if (version := int(header["oddnode_format"])) > FORMAT:
                raise OddnodeError(
                    f"{path} has model format {version}, and this oddnode reads up to {FORMAT}. Upgrade it."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        if header["sha256"] != _digest(header["tree"], arrays):
            raise damaged
        return json.loads(
            header["tree"], object_hook=lambda d: arrays[d[_ARRAY]] if isinstance(d.get(_ARRAY), str) else d
        )
    except OddnodeError:
        raise
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise damaged from error


def _digest(text: str, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(arrays[name].data)
    return digest.hexdigest()
