"""One neuron learns NOT, from one example at a time."""

from pathlib import Path

import netconf
from netconf_runtime import Network


def show(when: str, net: Network) -> None:
    (weight, bias), (for_0, for_1) = net.params, net.output([[0], [1]])[:, 0]
    print(f"{when}: weight {weight:.2f}, bias {bias:.2f}, outputs {for_0:.2f} and {for_1:.2f}")


net = Network(netconf.load(Path(__file__).with_name("not_gate.yaml")))
net.params = [0.8, 0.5]
show("before", net)
for step in range(10_000):
    bit = step % 2
    net.fit([[bit]], [[1 - bit]])
show("after", net)
