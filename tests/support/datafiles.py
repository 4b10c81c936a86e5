"""Small networks, data files and commands for the tests of data and runs."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import netconf
from netconf_cli.main import app
from netconf_runtime import Network

TASKS = {
    "classes": {"activation": "softmax", "loss": "mcxent"},
    "multilabel": {"activation": "sigmoid", "loss": "xent"},
    "values": {"activation": "identity", "loss": "mse"},
}


def short_form(n_in, n_out, task="classes", kind="dense", **settings):
    """`kind` is "dense", "rnn" with an output at each step, or "last" with one for the sequence."""
    hidden = {"n_out": 8, "activation": "tanh"}
    first = {"dense": {"dense": hidden}, "rnn": {"lstm": hidden}, "last": {"last_time_step": {"lstm": hidden}}}[kind]
    return {
        "seed": 1,
        "updater": {"adam": 0.05},
        "input": {"feed_forward" if kind == "dense" else "recurrent": {"size": n_in}},
        "layers": [first, {"rnn_output" if kind == "rnn" else "output": {"n_out": n_out, **TASKS[task]}}],
    } | settings


def network_of(data):
    return Network(netconf.loads(json.dumps(data)), backend="numpy")


def network(*sizes, **settings):
    return network_of(short_form(*sizes, **settings))


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def write_config(*sizes, name="net.json", **settings):
    return write(name, json.dumps(short_form(*sizes, **settings)))


def write_blobs(name="blobs.csv", rows=60, seed=0):
    """Two features near 1000 and 0, which tell three named classes apart."""
    random = np.random.default_rng(seed)
    kinds = np.arange(rows) % 3
    x = random.normal(size=(rows, 2)) + np.array([[1000, 0], [1008, 0], [1000, 8]])[kinds]
    lines = [f"{a:.3f},{b:.3f},{('ash', 'birch', 'cedar')[kind]}" for (a, b), kind in zip(x, kinds, strict=True)]
    return write(name, "\n".join(["height,width,tree", *lines, ""]))


def whole(data):
    (batch,) = data.batches(len(data))
    return batch


def refusal(function, *arguments, **options):
    with pytest.raises(netconf.NetconfError) as caught:
        function(*arguments, **options)
    return str(caught.value)


def run(command, *more, status=0):
    result = CliRunner().invoke(app, [*command.split(), *map(str, more)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))
