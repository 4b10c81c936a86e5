"""Small recorded runs for the tests of statistics and of the UI."""

import numpy as np

from netconf_runtime.stats import StatsListener
from netconf_runtime.stats.storage import add_scores, put_fact
from support.datafiles import network

HOSTILE_NAME = '$a$</div></script><img src=x onerror="console.error(1)"><a href="x">&amp; $data %{x}'


def blobs(rows=96, features=4, seed=0):
    """Features near 0, of which the first three tell three classes apart."""
    random = np.random.default_rng(seed)
    y = np.eye(3)[np.arange(rows) % 3]
    x = 0.6 * random.normal(size=(rows, features))
    x[:, :3] += y
    return x, y


def record(folder=None, net=None, epochs=10, **options):
    net, stats = net or network(4, 3), StatsListener(folder, **options)
    history = net.fit(*blobs(), epochs=epochs, batch_size=32, listeners=[stats])
    stats.close()
    return net, stats, history


def lengthen(stats, iterations):
    """Makes a recorded run as long as `iterations` epochs of one batch, without the wait. Gives the scores added."""
    status = stats.read().status
    scores = np.random.default_rng(0).random(iterations - status.iteration, np.float32)
    with stats.storage.transaction() as db:
        add_scores(db, status.iteration, scores.tolist())
        epochs = ((number, number, 0.5, 0.5) for number in range(status.iteration, iterations + 1))
        db.executemany("REPLACE INTO epochs VALUES (?, ?, ?, ?)", epochs)
        copy = "INSERT INTO samples SELECT NULL, ?, arrays, signals FROM samples LIMIT 1"
        db.executemany(copy, ([iteration] for iteration in range(1000, iterations, 1000)))
        put_fact(db, "status", status.model_copy(update={"iteration": iterations, "epoch": iterations}))
    stats.close()
    return scores
