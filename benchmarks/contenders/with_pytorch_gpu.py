"""PyTorch with cuDNN in float32, eager and as CUDA graphs. Each function gives a call for each way that it tries."""

import itertools
from collections.abc import Callable, Iterator

import torch
from torch import nn

from contenders.with_pytorch import Outputs, classes_of, model_and_input, update
from workloads import Workload

torch.backends.cudnn.allow_tf32 = False  # float32, as in netconf
torch.backends.cudnn.benchmark = True


def _is_lstm(module: nn.Module) -> bool:
    return isinstance(module, Outputs) and isinstance(module.recurrent, nn.LSTM)


def _stacked(model: nn.Module) -> nn.Module:
    """A chain of LSTMs as one module, whose layers cuDNN can overlap."""
    parts = [part.recurrent for part in itertools.takewhile(_is_lstm, model.parts)]
    stack = nn.LSTM(parts[0].input_size, parts[0].hidden_size, len(parts), device="cuda")
    weights = ((index, *item) for index, part in enumerate(parts) for item in part.state_dict().items())
    stack.load_state_dict({name.replace("l0", f"l{index}"): values for index, name, values in weights})
    return nn.Sequential(Outputs(stack), *model.parts[len(parts) :])


def _models(workload: Workload) -> Iterator[tuple[nn.Module, torch.Tensor]]:
    """Images in both orders of memory, and recurrent layers both apart and stacked."""
    yield model_and_input(workload)
    model, x = model_and_input(workload, channels_last=False)
    if x.ndim == 4:
        yield model, x
    elif all(map(_is_lstm, model.parts[:2])):
        yield _stacked(model), x


def _graphed(function: Callable[..., torch.Tensor], *arrays: torch.Tensor) -> Callable[..., torch.Tensor]:
    own, stream, graph = [array.clone() for array in arrays], torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            function(*own)
    with torch.cuda.graph(graph, stream=stream):
        result = function(*own)

    def replay(*arrays: torch.Tensor, alive: object = function) -> torch.Tensor:
        for target, array in zip(own, arrays, strict=True):
            target.copy_(array)
        graph.replay()
        return result

    return replay


def training_steps(workload: Workload, as_graph: bool) -> Iterator[Callable[[], float]]:
    for model, x in _models(workload):
        step, classes = update(workload, model, capturable=as_graph), classes_of(workload, x)
        step = _graphed(step, x, classes) if as_graph else step
        yield lambda step=step, x=x, classes=classes: step(x, classes).item()


def predictions(workload: Workload, as_graph: bool) -> Iterator[Callable[[], object]]:
    stream = torch.cuda.current_stream()
    for model, x in _models(workload):
        predict = torch.no_grad()(lambda x, model=model.eval(): model(x).softmax(-1))  # noqa: B008
        predict = _graphed(predict, x) if as_graph else predict
        yield lambda predict=predict, x=x: (predict(x), stream.synchronize())
