"""Text from a character model."""

import unicodedata
from collections.abc import Iterator

import numpy as np

from netconf.diagnostics import error
from netconf_runtime.data.ports import Ports
from netconf_runtime.data.storage import Array
from netconf_runtime.data.text import USUAL_STEPS, character_inputs, check_vocabulary, encode_text, require_text_network
from netconf_runtime.network import Network


def generate(
    net: Network,
    prime: str = "",
    length: int = 200,
    temperature: float = 1.0,
    seed: int | None = None,
    characters: str | None = None,
) -> Iterator[str]:
    """The `length` characters that follow `prime`, one by one. Temperature 0 takes the likeliest each time.

    `characters` is the vocabulary, in the order of the inputs, of a model that does not remember its own.
    """
    ports, vocabulary = Ports.of(net.plan), tuple(characters or net.metadata.vocabulary)
    require_text_network(ports)
    if not vocabulary:
        remedy = "train it with `netconf fit --text`, or give its characters in index order with --characters"
        raise error("N703", "the model has no vocabulary", help=remedy)
    check_vocabulary(vocabulary, ports)
    random = np.random.default_rng(seed)
    start = prime or ("\n" if "\n" in vocabulary else vocabulary[random.integers(len(vocabulary))])
    codes = encode_text(unicodedata.normalize("NFC", start), vocabulary)
    return (vocabulary[code] for code in _codes(net, ports, codes, len(vocabulary), length, temperature, random))


def _codes(
    net: Network, ports: Ports, codes: Array, choices: int, length: int, temperature: float, random: np.random.Generator
) -> Iterator[int]:
    (source,), (target,) = ports.inputs, ports.outputs
    as_input = character_inputs(source, ports.dtype)
    # Convolutions and attention look back over their input, and carry no state from one call to the next.
    looks_back = any(
        hasattr(part, "kernel_size") or "Attention" in type(part).__name__ for _, part in net.config.walk()
    )
    context = (net.metadata.layout and net.metadata.layout.window) or USUAL_STEPS
    stream = net.stream()
    for _ in range(length):
        x = net.normalizer.transform(as_input(codes)) if net.normalizer else as_input(codes)
        y = net.output(x) if looks_back else stream.step(x)
        last = y if y.ndim == 2 else y.take(-1, target.time_axis)
        code = _sample(last[0, :choices], temperature, random)
        codes = np.append(codes, code)[-context:] if looks_back else np.array([code])
        yield code


def _sample(probabilities: Array, temperature: float, random: np.random.Generator) -> int:
    if temperature == 0:
        return int(probabilities.argmax())
    weights = np.cumsum((probabilities.astype(np.float64) / probabilities.max()) ** (1 / temperature))
    return min(int(weights.searchsorted(random.random() * weights[-1], "right")), len(weights) - 1)
