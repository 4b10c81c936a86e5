"""What is wrong with a run, and what to try. A rule speaks once, of its worst layer, and only of a lasting fault."""

import math
from collections.abc import Iterator

import numpy as np

from netconf.diagnostics import Diagnostic, option, override
from netconf_runtime.backend import Array
from netconf_runtime.stats.description import LayerFacts
from netconf_runtime.stats.record import Record

FEWEST_ITERATIONS = 100  # before which scores and ratios say little
LOW_RATIO, USUAL_RATIO, HIGH_RATIO = 1e-4, 1e-3, 1e-2
# Under RMSProp at 1e-3, a third of a sound LSTM's updates pass HIGH_RATIO, and a short run has only a few samples.
TOO_HIGH_RATIO = 2e-2
LARGE_VALUES = 10
MOSTLY_DEAD = 0.5
VANISHED = 1e-4  # of the last layer's gradient
BLOWN_UP = 1000  # times the first score
_MOST_SETTINGS = 4

Advice = Iterator[Diagnostic]


def advise(record: Record) -> list[Diagnostic]:
    """Warnings about the run, with causes before their symptoms."""
    if not len(record.sampled):
        return []
    with np.errstate(all="ignore"):
        labels = [*_unscaled(record, labels=True)]  # they explain a large gradient and a flat score
        found = [*_unscaled(record, labels=False), *(labels or _exploding_gradients(record))]
        if blown_up := [*_blown_up_score(record)]:  # whatever else the samples show is its wreckage
            return [*found, *blown_up]
        blocked = [*_zero_weights(record)] or [*_dead_units(record)] or [*_vanishing_gradients(record)]
        found += blocked
        if record.status.iteration - record.description.first_iteration >= FEWEST_ITERATIONS and _learners(record):
            found += [*_large_updates(record), *([] if blocked else _small_updates(record)), *_score(record, blocked)]
        return [each for each in (*found, *_overfitting(record)) if not (labels and each.code == "N737")]


def _unscaled(record: Record, labels: bool) -> Advice:
    for layer, signal in zip(record.description.layers, record.signals.T, strict=True):
        is_wanted = layer.wants_label_scaling if labels else layer.wants_scaling
        if is_wanted and _quantile(np.hypot(signal["mean"], signal["deviation"])) > LARGE_VALUES:
            code, subject = ("N739", f"the label of {layer.label}") if labels else ("N730", layer.label)
            mean, deviation = _quantile(signal["mean"]), _quantile(signal["deviation"])
            message = f"{subject} is not scaled: its mean is {mean:.3g} and its deviation {deviation:.3g}"
            is_bounded = labels and layer.activation != "Identity"  # then a normalizer leaves its labels alone
            remedy = _try(f"{layer.prefix}activation=identity") if is_bounded else "try"
            yield _advice(code, message, f"{remedy} {option('normalize', 'standardize')}")
            return


def _exploding_gradients(record: Record) -> Advice:
    peaks = []
    for layer in _learners(record):
        sizes = record.spread(layer, "gradient")
        spikes = sizes > np.clip(300 * sizes[0], 10, 1000)
        if not layer.is_clipped and (spikes.sum() > 1 or (spikes[-1] and record.status.state == "stopped")):
            peaks.append((np.nanmax(sizes), layer))
    if peaks:
        peak, layer = max(peaks, key=lambda pair: pair[0])
        message = f"the gradient of {layer.label} explodes: its root mean square reaches {peak:.2g}"
        yield _advice("N731", message, _try("gradient_normalization=ClipL2PerLayer"))


def _zero_weights(record: Record) -> Advice:
    """Advice on weights that began as zeros and get no gradient. With one, as in an output layer, they learn."""
    for layer in _learners(record):
        columns = [array.column for array in layer.weights]
        if not record.arrays["magnitude"][0, columns].any() and not record.spread(layer, "gradient")[0]:
            message = f"the gradient of {layer.label} vanishes: the weights began as zeros"
            yield _advice("N732", message, _try("weight_init=xavier"))
            return


def _vanishing_gradients(record: Record) -> Advice:
    layers = _learners(record)
    sizes = np.array([_quantile(record.spread(layer, "gradient")) for layer in layers])
    if len(layers) > 1 and (share := sizes.min() / sizes[-1]) < VANISHED:
        layer = layers[sizes.argmin()]
        message = f"the gradient of {layer.label} vanishes: it is {share:.1g} of that of {layers[-1].label}"
        if any(each.activation in ("Sigmoid", "HardSigmoid") for each in layers[:-1]):
            yield _advice("N732", message, _try("activation=relu", "weight_init=relu"))
        else:
            yield _advice("N732", message, _try("weight_init=xavier"))


def _dead_units(record: Record) -> Advice:
    shares = np.nan_to_num(record.signals["dead"][-1])
    if shares.max() > MOSTLY_DEAD:
        layer = record.description.layers[shares.argmax()]
        message = f"{shares.max():.0%} of the units of {layer.label} are dead: they give zero for every example"
        yield _advice("N733", message, _try(f"{layer.prefix}activation=leaky_relu") + ", or a lower learning rate")


def _large_updates(record: Record) -> Advice:
    """The first updates are large in any network, so they must have stayed so for most of the run's later half."""
    later = record.sampled >= (record.sampled[0] + record.sampled[-1]) / 2
    ratios = [(_quantile(record.ratio(layer)[later], 0.25), layer) for layer in _learners(record)]
    faults = [pair for pair in ratios if pair[0] > HIGH_RATIO]  # the remedy is for all of these
    if any(ratio > TOO_HIGH_RATIO for ratio, _ in faults):
        yield _ratio_advice("N734", "large", record, sorted(faults, key=lambda pair: -pair[0]))


def _small_updates(record: Record) -> Advice:
    """Updates shrink as a network converges, so they must have been small from the start."""
    layers = [layer for layer in _learners(record) if "Embedding" not in layer.kind]  # a batch moves few of its rows
    ratios = [(_typically_at_most(record.ratio(layer)), layer) for layer in layers]
    if faults := [pair for pair in ratios if 0 < pair[0] < LOW_RATIO]:
        yield _ratio_advice("N735", "small", record, sorted(faults, key=lambda pair: pair[0]))


def _typically_at_most(ratios: Array) -> float:
    return max(_quantile(ratios, 0.8), _quantile(ratios[:5]))


def _ratio_advice(code: str, word: str, record: Record, faults: list[tuple[float, LayerFacts]]) -> Diagnostic:
    (ratio, layer), *others = faults
    message = f"the updates of {layer.label} are too {word}: {ratio:.1e} of its weights, where about 1e-03 is usual"
    notes = (f"so are those of {', '.join(other.label for _, other in others[:8])}",) if others else ()
    if len(faults) == len(_learners(record)) and _has_one_rate(record):
        settings = [_rate(record, layer, USUAL_RATIO / ratio)]
    else:
        settings = [each.prefix + _rate(record, each, USUAL_RATIO / own) for own, each in faults[:_MOST_SETTINGS]]
    return _advice(code, message, _try(*settings), notes)


def _blown_up_score(record: Record) -> Advice:
    """A run can diverge within a few updates, which no sample catches and no median shows."""
    if record.status.state != "stopped" or not len(record.opening) or not _learners(record):
        return
    first, last = float(record.opening[0]), record.scores.high[-1]
    if last > BLOWN_UP * max(abs(first), 1):
        layer = _by_pace(record)[-1]
        factor = min(0.1, HIGH_RATIO / _quantile(record.ratio(layer)))
        yield _rising(record, first, last, layer, factor)


def _score(record: Record, blocked: list[Diagnostic]) -> Advice:
    parts = _tenths(record)
    opening, best, last = _quantile(record.opening), parts.min(), parts[-1]
    start = max(opening, parts[0])
    by_pace = _by_pace(record)
    is_restless = _quantile(record.ratio(by_pace[-1])) > HIGH_RATIO
    first = record.opening[0] if is_restless else opening  # a single update may have done the harm
    has_lost_its_gain = start - best > 0.3 * abs(start) and last - best > 0.5 * (start - best)
    is_new = record.description.first_iteration == 0  # a trained model may be as good as it gets
    if last - start > 0.25 * abs(start) or (is_new and (has_lost_its_gain or last - first > abs(first))):
        yield _rising(record, min(best, first), last, by_pace[-1], 0.1)
    elif is_new and opening - last < 0.02 * abs(opening) and start - last < 0.05 * abs(start):
        layer, word, factor = (by_pace[-1], "fastest", 0.1) if is_restless else (by_pace[0], "slowest", 10)
        message = f"the score is flat: {opening:.4g} at first, and {last:.4g} now"
        remedy = _try_pace(record, layer, factor) + ", and check that the labels belong to the features"
        if blocked and not is_restless:  # no rate helps where no gradient arrives
            remedy = blocked[0].help or remedy
        yield _advice("N737", message, remedy, (f"{layer.label} changes {word}",))


def _rising(record: Record, first: float, last: float, fastest: LayerFacts, factor: float) -> Diagnostic:
    message = f"the score has risen from {first:.4g} to {last:.4g}"
    return _advice("N736", message, _try_pace(record, fastest, factor), (f"{fastest.label} changes fastest",))


def _overfitting(record: Record) -> Advice:
    number, _, training, validation = record.epochs[np.isfinite(record.epochs[:, 3])].T
    if record.status.keeps_best or len(number) < 4 or not _learners(record):
        return
    best = validation.argmin()
    has_risen = validation[-3:].min() - validation[best] > max(0.1 * abs(validation[best]), 0.02 * abs(validation[0]))
    if has_risen and training[-1] < training[best]:
        largest = max(_learners(record), key=lambda layer: sum(array.size for array in layer.weights))
        message = (
            f"the network overfits: since epoch {number[best]:.0f} the validation score has risen from "
            f"{validation[best]:.4g} to {validation[-1]:.4g}, while the training score fell"
        )
        remedy = f"pass {option('keep', 'best')}, or {_try(f'{largest.prefix}l2=0.01')}"
        yield _advice("N738", message, remedy, (f"{largest.label} has the most weights",))


def _tenths(record: Record) -> Array:
    """The median score of each tenth of the run."""
    return np.array([_quantile(part) for part in np.array_split(record.scores.mean, 10) if len(part)])


def _quantile(values: Array, share: float = 0.5) -> np.float64:
    """Like `numpy.quantile`, which imports masked arrays and so takes longer than recording a short run."""
    places, ordered = np.arange(len(values)), np.sort(values)
    return np.float64(np.nan if np.isnan(ordered[-1]) else np.interp(share * places[-1], places, ordered))


def _learners(record: Record) -> list[LayerFacts]:
    return [layer for layer in record.description.layers if layer.weights]


def _by_pace(record: Record) -> list[LayerFacts]:
    return sorted(_learners(record), key=lambda layer: _quantile(record.ratio(layer)))


def _rate(record: Record, layer: LayerFacts, factor: float) -> str:
    """The setting that changes the layer's learning rate by about `factor`."""
    rate = _peak_rate(record, layer) * factor
    return f"learning_rate={float(f'{rate:.0e}'):g}" if 0 < rate < math.inf else "updater=adam"


def _peak_rate(record: Record, layer: LayerFacts) -> float:
    """The layer's highest learning rate, since a schedule may warm up. An updater with no rate gives 0."""
    weights = layer.weights[0]
    rates: Array = record.arrays["rate"][:, weights.column]
    return float(rates.max()) if weights.has_rate else 0


def _has_one_rate(record: Record) -> bool:
    """Whether all layers share a learning rate, so that one setting for the whole network can change it."""
    return len({_peak_rate(record, layer) for layer in _learners(record)}) == 1


def _try_pace(record: Record, layer: LayerFacts, factor: float) -> str:
    return _try(("" if _has_one_rate(record) else layer.prefix) + _rate(record, layer, factor))


def _try(*settings: str) -> str:
    return f"try {override(*settings)}"


def _advice(code: str, message: str, remedy: str, notes: tuple[str, ...] = ()) -> Diagnostic:
    return Diagnostic(code, "warning", message, notes=notes, help=remedy)
