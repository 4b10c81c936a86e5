"""PyTorch's own modules, with the data already in their layout."""

import os
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from workloads import Workload


class Outputs(nn.LSTM):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x)[0]


def _lstm(params: dict[str, np.ndarray]) -> nn.Module:
    def regated(matrix: np.ndarray) -> torch.Tensor:
        candidate, forget, output, admit = np.split(matrix.T, 4)
        return torch.tensor(np.concatenate([admit, forget, candidate, output]))

    module = Outputs(len(params["W"]), len(params["RW"]))
    weights = {"weight_ih_l0": params["W"], "weight_hh_l0": params["RW"], "bias_ih_l0": params["b"]}
    module.load_state_dict({key: regated(value) for key, value in (weights | {"bias_hh_l0": 0 * params["b"]}).items()})
    return module


def _filled(module: nn.Module, weight: np.ndarray, bias: np.ndarray) -> nn.Module:
    module.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
    return module


def _modules(kind: str, params: dict[str, np.ndarray]) -> list[nn.Module]:
    match kind:
        case "LSTM":
            return [_lstm(params)]
        case "ConvolutionLayer":
            outputs, inputs, *kernel = params["W"].shape
            return [_filled(nn.Conv2d(inputs, outputs, kernel), params["W"], params["b"]), nn.ReLU()]
        case "SubsamplingLayer":
            return [nn.MaxPool2d(2)]
        case "CnnToFeedForwardPreProcessor":
            return [nn.Flatten()]
    linear = _filled(nn.Linear(*params["W"].shape), params["W"].T, params["b"])
    return [linear, nn.ReLU()] if kind == "DenseLayer" else [linear]


def _model_and_input(workload: Workload) -> tuple[nn.Sequential, torch.Tensor]:
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    device = "cuda" if workload.net.backend.name == "cupy" else "cpu"
    torch.backends.cudnn.allow_tf32 = False  # float32, as in netconf
    model = nn.Sequential(*(module for layer in workload.layers for module in _modules(*layer))).to(device)
    x = torch.tensor(workload.x, device=device)
    if x.ndim == 4:
        return model.to(memory_format=torch.channels_last), x.contiguous(memory_format=torch.channels_last)
    return model, x.permute(2, 0, 1).contiguous() if x.ndim == 3 else x


def training_step(workload: Workload) -> Callable[[], float]:
    model, x = _model_and_input(workload)
    classes = torch.tensor(workload.y.argmax(axis=1).T.flatten(), device=x.device)
    updater, divisor = workload.updater, workload.divisor
    optimizer = torch.optim.RMSprop(model.parameters(), updater.learning_rate, updater.rms_decay, updater.epsilon)

    def step() -> float:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x).flatten(0, -2), classes, reduction="sum") / divisor
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def prediction(workload: Workload) -> Callable[[], object]:
    model, x = _model_and_input(workload)
    return torch.inference_mode()(lambda: model(x).softmax(-1).numpy())


def streamed_step(workload: Workload) -> Callable[[], object]:
    (*lstms, head), x = _model_and_input(workload)
    states = [(torch.zeros(1, lstm.hidden_size),) * 2 for lstm in lstms]

    @torch.inference_mode()
    def step() -> object:
        y = x[0]
        for index, lstm in enumerate(lstms):
            y, _ = states[index] = torch.lstm_cell(y, states[index], *lstm.all_weights[0])
        return head(y).softmax(-1).numpy()

    return step
