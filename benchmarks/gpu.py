"""Times a training step on a GPU beside PyTorch with cuDNN, both in float32 with the batch on the device.

Each step ends by reading its score, and starts by waiting for the update before it, so no work goes untimed.
"""

import math

import workloads
from contenders import with_netconf, with_pytorch
from timing import in_turns


def main() -> None:
    print("| Workload | Batch | netconf, ms | PyTorch, ms | Ratio |\n|---|---|---|---|---|")
    for name, (usual, *_) in workloads.BATCHES.items():
        for examples in (usual, 256):
            workload = workloads.load(name, "cupy", examples)
            peer, own = with_pytorch.training_step(workload), with_netconf.training_step(workload)
            if not math.isclose(own(), peer(), rel_tol=1e-4):
                raise SystemExit(f"the libraries do not run the same network on {name}")
            ours, theirs = in_turns(own, peer)
            print(f"| `{name}` | {examples} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
