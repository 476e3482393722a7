import sys
from functools import partial

import pytest
import torch
from gpu import stand_in

from oddnode.detectors import METHODS, detector_class
from oddnode.devices import using
from oddnode.engine import gpu
from oddnode.nn.contrast import ContrastiveNetwork


@pytest.fixture(params=["stand-in", "real"])
def either_gpu(request):
    request.getfixturevalue({"stand-in": "stand_in_gpu", "real": "real_gpu"}[request.param])


@pytest.fixture
def real_gpu():
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    pytest.importorskip("cupy", reason="the extra [cuda] is not installed")


@pytest.fixture
def stand_in_gpu(monkeypatch):
    for method in METHODS:
        detector_class(method)  # defines its network
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.nn.Module, "to", lambda network, device: network)
    monkeypatch.setattr(gpu, "_cupy", lambda: None)
    monkeypatch.setattr(gpu, "free_memory", lambda: 2**40)
    monkeypatch.setattr(gpu, "gpu_arrays", partial(using, stand_in.DEVICE))
    for network in ContrastiveNetwork.__subclasses__():
        monkeypatch.setattr(network, "recordable", False)
    monkeypatch.setitem(sys.modules, "oddnode.kernels.cuda", stand_in)
