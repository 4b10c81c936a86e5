"""Times netconf on a GPU beside PyTorch with cuDNN, both in float32 with the batch on the device, in one table.

A step ends by reading its score, and a prediction by waiting for the device. PyTorch's figures are those of
the quickest of the ways that it is tried in.

python benchmarks/gpu.py [WORKLOAD ...]
"""

import gc
import math
import sys
from collections.abc import Callable

import workloads
from contenders import with_pytorch_gpu
from netconf_runtime.backend.gpu import describe_gpus
from timing import in_turns
from workloads import Workload

SECONDS = 0.04
LARGE_BATCH = 256
OTHERS = "vgg", "conv1d", "gru", "bidirectional", "masked", "embedding", "attention"


def compared(own: Callable[[], object], eager: list, graphs: list) -> str:
    own(), own()  # the second call makes the graph
    ours, *theirs = in_turns(own, *eager, *graphs, seconds=SECONDS)
    return f"{ours:.3g} | {min(theirs[: len(eager)]) / ours:.2f}x | {min(theirs[len(eager) :]) / ours:.2f}x"


def training(workload: Workload) -> str:
    eager, graphs = ([*with_pytorch_gpu.training_steps(workload, as_graph)] for as_graph in (False, True))
    batch = [workload.net.backend.asarray(each) for each in (workload.x, workload.y, workload.mask) if each is not None]
    (score,) = workload.net.step(*batch)
    if not all(math.isclose(score, peer(), rel_tol=1e-4) for peer in eager):
        raise SystemExit("the libraries do not run the same network")
    return compared(lambda: workload.net.step(*batch), eager, graphs)


def prediction(workload: Workload) -> str:
    eager, graphs = ([*with_pytorch_gpu.predictions(workload, as_graph)] for as_graph in (False, True))
    net, x = workload.net, workload.net.backend.asarray(workload.x)
    return compared(lambda: (net.output(x), net.backend.wait()), eager, graphs)


def main() -> None:
    print(describe_gpus()[0], end="\n\n")
    print("| Workload | Batch | Training, ms | To eager | To graphs | Prediction, ms | To eager | To graphs |")
    print("|---" * 8 + "|")
    for name in sys.argv[1:] or [*workloads.BATCHES, *["ResNet50"] * workloads.ZOO.exists(), *OTHERS]:
        for examples in (None, LARGE_BATCH) if name in workloads.BATCHES else (None,):
            workload = workloads.load(name, "cupy", examples)
            print(f"| `{name}` | {len(workload.x)} | {training(workload)} | {prediction(workload)} |", flush=True)
            gc.collect()


if __name__ == "__main__":
    main()
