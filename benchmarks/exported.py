"""Times one streamed step of a workload in the exported C and Java and in ONNX Runtime, and prints a Markdown table.

    uv run --extra onnx benchmarks/exported.py [WORKLOAD...]

ONNX Runtime runs netconf's streaming export, on one thread and on all, with and without bound buffers, and is credited
with the best. The C is called from Python too, through ctypes, so both pay for a call. They take turns in several
rounds. Java is timed by a loop inside its own virtual machine.
"""

import argparse
import ctypes
import itertools
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

import workloads
from netconf_runtime.export import export

FLAGS = "-O3 -march=native", "-O2"
ROUNDS, STEPS = 15, 200
STATE_BYTES = 1 << 20
JAVA_TIMER = """public class Timer {
    public static void main(String[] arguments) {
        Model model = new Model();
        float[] x = new float[Integer.parseInt(arguments[0])];
        java.util.Arrays.fill(x, 0.5f);
        double[] times = new double[60];
        for (int round = 0; round < times.length; round++) {
            long start = System.nanoTime();
            for (int step = 0; step < 200; step++) model.step(x);
            times[round] = (System.nanoTime() - start) / 200e3;
        }
        java.util.Arrays.sort(times);
        System.out.println(times[times.length / 2]);
    }
}"""

Step = Callable[[], np.ndarray]


def in_c(source: Path, flags: str, x: np.ndarray, outputs: int) -> Step:
    library = source.with_name(f"{FLAGS.index(flags)}.so")
    subprocess.run(["cc", *flags.split(), "-shared", "-fPIC", source, "-lm", "-o", library], check=True)
    function, state, y = ctypes.CDLL(library).model_step, np.zeros(STATE_BYTES, np.uint8), np.zeros(outputs, np.float32)
    pointers = [array.ctypes.data_as(ctypes.c_void_p) for array in (state, x, y)]

    def step() -> np.ndarray:
        function(*pointers)
        return y

    return step


def in_onnx_runtime(model: Path, threads: int, is_bound: bool, x: np.ndarray) -> Step:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or its threads slow the next contender
    session = onnxruntime.InferenceSession(model, options)
    inputs, outputs = ([port.name for port in ports] for ports in (session.get_inputs(), session.get_outputs()))
    states = [np.zeros((1, *port.shape[1:]), np.float32) for port in session.get_inputs()[1:]]

    def plain_step() -> np.ndarray:
        y, *states[:] = session.run(outputs, dict(zip(inputs, (x, *states), strict=True)))
        return y

    if not is_bound:
        return plain_step
    y = np.zeros_like(session.run(outputs, dict(zip(inputs, (x, *states), strict=True)))[0])
    bindings = [session.io_binding(), session.io_binding()]
    for binding, (old, new) in zip(bindings, itertools.permutations([states, list(map(np.copy, states))]), strict=True):
        for name, array in zip(inputs, (x, *old), strict=True):
            binding.bind_ortvalue_input(name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
        for name, array in zip(outputs, (y, *new), strict=True):
            binding.bind_ortvalue_output(name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
        binding.arrays = old, new  # keeps their memory alive
    turns = itertools.cycle(bindings)

    def bound_step() -> np.ndarray:
        session.run_with_iobinding(next(turns))
        return y

    return bound_step


def in_java(source: Path, inputs: int) -> str:
    if not shutil.which("javac"):
        return "no JDK"
    source.with_name("Timer.java").write_text(JAVA_TIMER)
    subprocess.run(["javac", source.name, "Timer.java"], cwd=source.parent, check=True)
    return f"{float(subprocess.check_output(['java', 'Timer', str(inputs)], cwd=source.parent)):.3g}"


def microseconds(step: Step) -> float:
    times = []
    for _ in range(STEPS):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def measure(name: str, folder: Path) -> list[str]:
    workload = workloads.load(name)
    x = np.ascontiguousarray(workload.x[:1, :, :1])
    for file in ("model.onnx", "model.c", "Model.java"):
        export(workload.net, folder / file, streaming=True, check=False)
    wanted = [workload.net.rnn_time_step(x).ravel() for _ in range(3)]
    steps = {flags: in_c(folder / "model.c", flags, x, wanted[0].size) for flags in FLAGS}
    for threads, is_bound in itertools.product({1, os.cpu_count() or 1}, (False, True)):
        steps[threads, is_bound] = in_onnx_runtime(folder / "model.onnx", threads, is_bound, x)
    for step, y in itertools.product(steps.values(), wanted):
        np.testing.assert_allclose(step().ravel(), y, atol=1e-5)
    rounds = [{key: microseconds(step) for key, step in steps.items()} for _ in range(ROUNDS)]
    times = {key: statistics.median(each[key] for each in rounds) for key in steps}
    peer = min(us for key, us in times.items() if key not in FLAGS)
    in_each_build = [f"{times[flags]:.3g} ({peer / times[flags]:.1f}x)" for flags in FLAGS]
    return [f"`{name}`", f"{peer:.3g}", *in_each_build, in_java(folder / "Model.java", x.size)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=["char", "uci"])
    names = parser.parse_args().workloads
    print("| Workload | ONNX Runtime, µs |", *(f"C `{flags}`, µs |" for flags in FLAGS), "Java, µs |")
    print("|---" * (len(FLAGS) + 3) + "|")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            print("|", " | ".join(measure(name, Path(folder))), "|", flush=True)


if __name__ == "__main__":
    main()
