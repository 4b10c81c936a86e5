from collections.abc import Callable

from workloads import Workload


def training_step(workload: Workload) -> Callable[[], float]:
    x, y = map(workload.net.backend.asarray, (workload.x, workload.y))
    return lambda: workload.net.fit(x, y).scores[0]
