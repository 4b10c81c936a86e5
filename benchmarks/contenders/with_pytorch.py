"""PyTorch's own modules, with the data already in their layout."""

import itertools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from netconf import layers, preprocessors, updaters, vertices
from workloads import Workload, is_rectified

Params = dict[str, np.ndarray]


class Function(nn.Module):
    def __init__(self, function: Callable[..., torch.Tensor]) -> None:
        super().__init__()
        self.forward = function


class Outputs(nn.Module):
    def __init__(self, recurrent: nn.RNNBase) -> None:
        super().__init__()
        self.recurrent = recurrent

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.recurrent(x)[0]


class GravesLSTM(nn.Module):
    """PyTorch has no peepholes."""

    def __init__(self, params: Params) -> None:
        super().__init__()
        self.fresh = _linear(params["W"], params["b"])
        self.recurrent, self.peepholes = (nn.Parameter(torch.tensor(part)) for part in np.hsplit(params["RW"], [-3]))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        outputs = [memory := x.new_zeros(x.shape[1], len(self.recurrent))]
        to_forget, to_release, to_admit = self.peepholes.unbind(1)
        for z in self.fresh(x).unbind():
            candidate, forget, release, admit = torch.addmm(z, outputs[-1], self.recurrent).chunk(4, 1)
            admitted = admit.addcmul(memory, to_admit).sigmoid() * candidate.tanh()
            memory = admitted.addcmul(forget.addcmul(memory, to_forget).sigmoid(), memory)
            outputs.append(release.addcmul(memory, to_release).sigmoid() * memory.tanh())
        return torch.stack(outputs[1:])


class Attention(nn.Module):
    def __init__(self, params: Params) -> None:
        super().__init__()
        self.heads, _, inputs = params["Wq"].shape
        self.inward = _linear(np.concatenate([params[name] for name in ("Wq", "Wk", "Wv")]).reshape(-1, inputs).T)
        self.outward = _linear(params["Wo"])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        projections = self.inward(x).unflatten(2, (3, self.heads, -1)).permute(2, 1, 3, 0, 4)
        return self.outward(nn.functional.scaled_dot_product_attention(*projections).permute(2, 0, 1, 3).flatten(2))


class Graph(nn.Module):
    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self.steps, self.source = workload.steps, workload.net.plan.inputs[0].name
        self.parts = nn.ModuleList(_module(step.config, step.params, workload.is_time_major) for step in self.steps)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        signals = {self.source: x}
        for step, part in zip(self.steps, self.parts, strict=True):
            x = signals[step.name] = part(*map(signals.get, step.inputs))
        return x

    def for_inference(self) -> "Graph":
        """In eval mode, with each batch normalization folded into the convolution before it."""
        self.eval()
        for index, (before, part) in enumerate(itertools.pairwise(list(self.parts))):
            if isinstance(before, nn.Conv2d) and isinstance(part, nn.BatchNorm2d):
                self.parts[index], self.parts[index + 1] = nn.utils.fuse_conv_bn_eval(before, part), nn.Identity()
        return self


def _filled(module: nn.Module, **arrays: np.ndarray | None) -> nn.Module:
    tensors = {name: torch.tensor(array) for name, array in arrays.items() if array is not None}
    module.to(next(iter(tensors.values())).dtype).load_state_dict(tensors)
    return module


def _linear(weights: np.ndarray, bias: np.ndarray | None = None) -> nn.Module:
    return _filled(nn.Linear(*weights.shape, bias is not None), weight=weights.T, bias=bias)


def _recurrent(kind: type[nn.RNNBase], gates: list[int], *directions: Params) -> nn.Module:
    """`gates` are DL4J's blocks in PyTorch's order."""
    arrays = {}
    for params, suffix in zip(directions, ("l0", "l0_reverse"), strict=False):
        own = {"weight_ih": "W", "weight_hh": "RW", "bias_ih": "b", "bias_hh": "rb"}
        for name, array in ((name, params.get(key, 0 * params["b"])) for name, key in own.items()):
            blocks = np.split(array.T, len(gates))
            arrays[f"{name}_{suffix}"] = np.concatenate([blocks[gate] for gate in gates])
    return Outputs(_filled(kind(len(params["W"]), len(params["RW"]), bidirectional=len(directions) == 2), **arrays))


def _window(config: Any) -> tuple[Any, ...]:
    padding = "same" if config.convolution_mode == "Same" else config.padding
    return config.n_in, config.n_out, config.kernel_size, config.stride, padding


def _bare(config: Any, params: Params) -> nn.Module:
    match config:
        case layers.GravesLSTM():
            return GravesLSTM(params)
        case layers.LSTM():
            return _recurrent(nn.LSTM, [3, 1, 0, 2], params)
        case layers.Bidirectional():
            directions = ({name[1:]: params[name] for name in params if name[0] == prefix} for prefix in "fb")
            return _recurrent(nn.LSTM, [3, 1, 0, 2], *directions)
        case layers.GRU():
            return _recurrent(nn.GRU, [1, 0, 2], params)
        case layers.SimpleRnn():
            return _recurrent(nn.RNN, [0], params)
        case layers.LastTimeStep():
            return nn.Sequential(_bare(config.underlying, params), Function(lambda x: x[-1]))
        case layers.EmbeddingSequenceLayer():
            return _filled(nn.Embedding(*params["W"].shape), weight=params["W"])
        case layers.SelfAttentionLayer():
            return Attention(params)
        case layers.Convolution1DLayer():
            weight = params["W"].reshape(-1, 1, config.n_in, config.n_out).transpose(3, 2, 1, 0)
            module = nn.Conv2d(config.n_in, config.n_out, weight.shape[2:])  # Conv1d cannot have its channels last
            return _filled(module, weight=weight, bias=params["b"])
        case layers.DepthwiseConvolution2D():
            module = nn.Conv2d(*_window(config), groups=config.n_in)
            return _filled(module, weight=params["W"].transpose(2, 3, 0, 1), bias=params["b"])
        case layers.Deconvolution2D():
            return _filled(nn.ConvTranspose2d(*_window(config)), weight=params["W"], bias=params["b"])
        case layers.ConvolutionLayer():
            return _filled(nn.Conv2d(*_window(config)), weight=params["W"], bias=params["b"])
        case layers.BatchNormalization():
            statistics = {"running_mean": params["mean"], "running_var": 100 ** params["log10stdev"]}
            module = nn.BatchNorm2d(config.n_out, config.eps)
            return _filled(module, weight=params["gamma"], bias=params["beta"], **statistics)
        case layers.Upsampling2D():
            return nn.Upsample(scale_factor=tuple(config.size))
        case layers.SubsamplingLayer():
            return nn.MaxPool2d(config.kernel_size, config.stride)
        case layers.ZeroPaddingLayer():
            return nn.ZeroPad2d((*config.padding[2:], *config.padding[:2]))
        case layers.GlobalPoolingLayer():
            return Function(lambda x: x.mean(tuple(range(2, x.ndim))))
        case layers.ActivationLayer():
            return nn.Identity()
        case preprocessors.CnnToFeedForwardPreProcessor():
            return nn.Flatten()
        case vertices.ElementWiseVertex():
            return Function(torch.add)
    return _linear(params["W"], params["b"])


def _module(config: Any, params: Params, is_time_major: bool) -> nn.Module:
    if is_time_major and isinstance(config, layers.GlobalPoolingLayer):
        return Function(lambda x: x.mean(0))
    before = [nn.Dropout(1 - config.dropout.p)] if getattr(config, "dropout", None) else []
    after = [nn.ReLU(inplace=True)] if is_rectified(config) else []
    return nn.Sequential(*before, _bare(config, params), *after) if before or after else _bare(config, params)


def model_and_input(workload: Workload, channels_last: bool = True) -> tuple[Graph, torch.Tensor]:
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    device = "cuda" if workload.net.backend.name == "cupy" else "cpu"
    model, x = Graph(workload).to(device), torch.tensor(workload.x, device=device)
    if x.ndim == 3 and not workload.is_time_major:
        x = x[:, :, None]
    if x.ndim == 4:
        order = torch.channels_last if channels_last else torch.contiguous_format
        return model.to(memory_format=order), x.contiguous(memory_format=order)
    match model.steps[0].config:
        case layers.EmbeddingSequenceLayer():
            return model, x[:, 0].T.long().contiguous()
        case layers.DenseLayer():
            return model, x
    return model, x.permute(2, 0, 1).contiguous()


def classes_of(workload: Workload, x: torch.Tensor) -> torch.Tensor:
    classes = workload.y.argmax(axis=1)
    if workload.mask is not None:
        classes[workload.mask == 0] = nn.CrossEntropyLoss().ignore_index
    return torch.tensor(classes.T.flatten(), device=x.device)


def update(workload: Workload, model: nn.Module, **options: bool) -> Callable[..., torch.Tensor]:
    """A function of features and classes that trains the model, and gives the loss without reading it."""
    updater, divisor = workload.updater, workload.divisor
    if isinstance(updater, updaters.Adam):
        settings = updater.learning_rate, (updater.beta1, updater.beta2), updater.epsilon
        optimizer = torch.optim.Adam(model.parameters(), *settings, fused=True, **options)
    else:
        settings = updater.learning_rate, updater.rms_decay, updater.epsilon
        optimizer = torch.optim.RMSprop(model.parameters(), *settings, **options)

    def step(x: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x).flatten(0, -2), classes, reduction="sum") / divisor
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def training_step(workload: Workload) -> Callable[[], float]:
    model, x = model_and_input(workload)
    step, classes = update(workload, model), classes_of(workload, x)
    return lambda: step(x, classes).item()


def prediction(workload: Workload) -> Callable[[], object]:
    model, x = model_and_input(workload)
    model = model.for_inference()
    return torch.inference_mode()(lambda: model(x).softmax(-1).numpy())


def streamed_step(workload: Workload) -> Callable[[], object]:
    model, x = model_and_input(workload)
    lstms, head = [part.recurrent for part in model.parts[:-1]], model.parts[-1]
    states = [(torch.zeros(1, lstm.hidden_size),) * 2 for lstm in lstms]

    @torch.inference_mode()
    def step() -> object:
        y = x[0]
        for index, lstm in enumerate(lstms):
            y, _ = states[index] = torch.lstm_cell(y, states[index], *lstm.all_weights[0])
        return head(y).softmax(-1).numpy()

    return step


def product(square: np.ndarray) -> Callable[[], object]:
    tensor = torch.tensor(square)
    return lambda: tensor @ tensor
