"""The one place that talks to ONNX Runtime."""

import io
import shutil
from collections.abc import Mapping
from contextlib import redirect_stdout
from typing import Literal, NamedTuple

import numpy as np
import onnxruntime

from irismatch.errors import DeviceUnavailable, InvalidPack
from irismatch.recognition.boundaries import Floats
from irismatch.recognition.turns import in_turn

Device = Literal["auto", "cpu", "cuda"]

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_ERRORS_ONLY = 3
_CUDA_NEEDS = (
    "It needs irismatch's `cuda` extra, an NVIDIA driver of version 580 or later, "
    "and a GPU of compute capability 7.5 or later with free memory."
)


class Network:
    """An ONNX graph with one input and one output. Each call uses one CPU thread, and calls may overlap."""

    def __init__(self, graph: bytes, device: str = "cpu") -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = _ERRORS_ONLY
        # TF32 would round differently from the CPU that enrolled or calibrated.
        providers = [(_CUDA, {"use_tf32": 0}), _CPU] if device == "cuda" else [_CPU]
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=providers, enable_fallback=False
        )
        taken, given = self._session.get_inputs()[0], self._session.get_outputs()[0]
        self._input_name, self._outputs = taken.name, [given.name]
        self.input_shape: tuple[int, ...] = tuple(taken.shape[1:])
        self.device = "cuda" if _CUDA in self._session.get_providers() else "cpu"

    def __call__(self, batch: Floats) -> Floats:
        inputs = {self._input_name: batch.astype(np.float32, copy=False)}
        with in_turn(False):
            output: Floats = self._session.run(self._outputs, inputs)[0]
        return output


class Loaded(NamedTuple):
    networks: dict[str, Network]
    device: str
    """Where all of them really run."""
    note: str | None = None
    """Why a GPU that is present is not used."""


def load_networks(graphs: Mapping[str, bytes], wanted: Device) -> Loaded:
    """A pack's networks by name, all on one device."""
    if wanted == "cpu" or (wanted == "auto" and not shutil.which("nvidia-smi")):
        return Loaded(_on_cpu(graphs), "cpu")
    try:
        return Loaded(_on_cuda(graphs), "cuda")
    except Exception as error:  # ONNX Runtime's errors share no base class.
        cause = (str(error).strip() or repr(error)).splitlines()[-1]
    note = f"CUDA is not usable ({cause}). {_CUDA_NEEDS}"
    # Only graphs that load on the CPU show that the GPU is at fault.
    networks = _on_cpu(graphs)
    if wanted == "cuda":
        raise DeviceUnavailable(note)
    return Loaded(networks, "cpu", note)


def _on_cpu(graphs: Mapping[str, bytes]) -> dict[str, Network]:
    networks = {}
    for name, graph in graphs.items():
        try:
            networks[name] = Network(graph)
        except Exception as error:
            raise InvalidPack(f"The pack's {name} cannot be loaded: {error}") from error
    return networks


def _on_cuda(graphs: Mapping[str, bytes]) -> dict[str, Network]:
    if _CUDA not in onnxruntime.get_available_providers():
        raise DeviceUnavailable("this build of ONNX Runtime has no CUDA support")
    # It prints what it cannot load, and standard output belongs to the program's own answer.
    with redirect_stdout(io.StringIO()):
        onnxruntime.preload_dlls()
    networks = {}
    for name, graph in graphs.items():
        network = networks[name] = Network(graph, "cuda")
        # ONNX Runtime lists CUDA without a GPU and then quietly gives a CPU session.
        if network.device != "cuda":
            raise DeviceUnavailable(f"ONNX Runtime could not load {name} with its CUDA libraries")
        # Some libraries, and most of the memory, are first asked for in a run.
        network(np.zeros((1, *network.input_shape)))
    return networks
