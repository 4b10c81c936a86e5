from collections.abc import Callable

from workloads import Workload


def training_step(workload: Workload) -> Callable[[], float]:
    return lambda: workload.net.fit(workload.x, workload.y).scores[0]
