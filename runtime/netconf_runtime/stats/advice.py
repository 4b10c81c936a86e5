"""What is wrong with a run, and what to try. A rule speaks once, of its worst layer, and only of a lasting fault.

Findings that have one cause get one remedy.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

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
FIRST_STEP = 0.03  # of the usual initial weights: a first update that does a network no harm
_MOST_SETTINGS = 4

Advice = Iterator[Diagnostic]


def advise(record: Record) -> list[Diagnostic]:
    """Warnings about the run, with causes before their symptoms."""
    if not len(record.sampled):
        return []
    with np.errstate(all="ignore"):
        inputs, labels = [*_unscaled(record, labels=False)], [*_unscaled(record, labels=True)]
        exploding = [] if labels else [*_exploding_gradients(record)]  # unscaled labels explain a large gradient
        unscaled = [*inputs, *labels]
        if blown_up := [*_blown_up_score(record)]:  # whatever else the samples show is its wreckage
            return [*unscaled, *_caused_by(blown_up[0], exploding), *blown_up]
        zeros = [*_zero_weights(record)]
        blocked = zeros or [*_dead_units(record)] or [*_vanishing_gradients(record)]
        harms = [*exploding, *([] if zeros else blocked)]  # which a rate that is too high does
        age = record.status.iteration - record.description.first_iteration
        is_mature = age >= FEWEST_ITERATIONS and bool(_learners(record))
        score, large = ([*_score(record)], [*_large_updates(record)]) if is_mature else ([], [])
        if not (large or unscaled) and (is_mature or harms):
            large = [*_large_first_update(record)]
        if large or any(each.code == "N736" or _is_restless(record) for each in score):
            symptoms = [replace(each, help=_try_slower(record)) for each in (*harms, *large, *score)]
            is_apart = is_mature and not (blocked or score or _has_one_rate(record))  # a layer with a rate of its own
            return [*unscaled, *zeros, *symptoms, *(_small_updates(record) if is_apart else ()), *_overfitting(record)]
        pace = [*_small_updates(record)] if is_mature and not blocked else []
        if causes := [*blocked, *pace, *inputs]:
            score = _caused_by(causes[0], score)
        return [*unscaled, *exploding, *blocked, *pace, *([] if labels else score), *_overfitting(record)]


def _caused_by(cause: Diagnostic, symptoms: list[Diagnostic]) -> list[Diagnostic]:
    return [replace(each, help=cause.help) for each in symptoms]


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
    shares = np.nan_to_num(record.signals["dead"][_kept_sample(record)])
    if shares.max() > MOSTLY_DEAD:
        layer = record.description.layers[shares.argmax()]
        message = f"{shares.max():.0%} of the units of {layer.label} are dead: they give zero for every example"
        yield _advice("N733", message, _try(f"{layer.prefix}activation=leaky_relu") + ", or a lower learning rate")


def _kept_sample(record: Record) -> int:
    """The last sample, unless the best epoch's model is kept: what happened after that epoch does not harm it."""
    judged = record.epochs[np.isfinite(record.epochs[:, 3])]
    if not (record.status.keeps_best and len(judged)):
        return -1
    return min(int(np.searchsorted(record.sampled, judged[judged[:, 3].argmin(), 1])), len(record.sampled) - 1)


def _large_updates(record: Record) -> Advice:
    faults = _restless_layers(record)
    if any(ratio > TOO_HIGH_RATIO for ratio, _ in faults):
        yield _ratio_advice("N734", "large", faults, _try_slower(record))


def _large_first_update(record: Record) -> Advice:
    """Such an update swells the weights, beside which the later ones look small enough."""
    sizes = [(_first_step(record, layer), layer) for layer in _learners(record)]
    if faults := [pair for pair in sizes if pair[0] > 1]:
        size, layer = max(faults, key=lambda pair: pair[0])
        message = f"the updates of {layer.label} are too large: at first {size:,.1f} times the usual initial weights"
        yield _advice("N734", message, _try_slower(record))


def _restless_layers(record: Record) -> list[tuple[float, LayerFacts]]:
    """The first updates are large in any network, so they must have stayed so for most of the run's later half."""
    later = record.sampled >= (record.sampled[0] + record.sampled[-1]) / 2
    # Scales that a penalty holds near zero make any update look large.
    layers = [layer for layer in _learners(record) if "ElementWiseMultiplication" not in layer.kind]
    ratios = [(_quantile(record.ratio(layer)[later], 0.25), layer) for layer in layers]
    return sorted((pair for pair in ratios if pair[0] > HIGH_RATIO), key=lambda pair: -pair[0])


def _small_updates(record: Record) -> Advice:
    """Updates shrink as a network converges, so they must have been small from the start."""
    layers = [layer for layer in _learners(record) if "Embedding" not in layer.kind]  # a batch moves few of its rows
    ratios = sorted(((_typically_at_most(record.ratio(layer)), layer) for layer in layers), key=lambda pair: pair[0])
    if faults := [pair for pair in ratios if 0 < pair[0] < LOW_RATIO]:
        rates = [(layer, _peak_rate(record, layer) * USUAL_RATIO / ratio) for ratio, layer in faults]
        is_common = _has_one_rate(record) and ratios[-1][0] < HIGH_RATIO * faults[0][0] / USUAL_RATIO
        yield _ratio_advice("N735", "small", faults, _try_rates(rates[:1] if is_common else rates, is_common))


def _typically_at_most(ratios: Array) -> float:
    return max(_quantile(ratios, 0.8), _quantile(ratios[:5]))


def _ratio_advice(code: str, word: str, faults: list[tuple[float, LayerFacts]], remedy: str) -> Diagnostic:
    (ratio, layer), *others = faults
    message = f"the updates of {layer.label} are too {word}: {ratio:.1e} of its weights, where about 1e-03 is usual"
    notes = (f"so are those of {', '.join(other.label for _, other in others[:8])}",) if others else ()
    return _advice(code, message, remedy, notes)


def _blown_up_score(record: Record) -> Advice:
    """A run can diverge within a few updates, which no sample catches and no median shows."""
    if record.status.state != "stopped" or not len(record.opening) or not _learners(record):
        return
    first, last = float(record.opening[0]), record.scores.high[-1]
    if last > BLOWN_UP * max(abs(first), 1):
        yield _rising(record, first, last)


def _score(record: Record) -> Advice:
    parts = _tenths(record)
    opening, best, last = _quantile(record.opening), parts.min(), parts[-1]
    start = max(opening, parts[0])
    is_restless = _is_restless(record)
    first = record.opening[0] if is_restless else opening  # a single update may have done the harm
    has_lost_its_gain = start - best > 0.3 * abs(start) and last - best > 0.5 * (start - best)
    is_new = record.description.first_iteration == 0  # a trained model may be as good as it gets
    if last - start > 0.25 * abs(start) or (is_new and (has_lost_its_gain or last - first > abs(first))):
        yield _rising(record, min(best, first), last)
    elif is_new and opening - last < 0.02 * abs(opening) and start - last < 0.05 * abs(start):
        layer, word = (_by_pace(record)[-1], "fastest") if is_restless else (_by_pace(record)[0], "slowest")
        faster = _try_rates([(layer, 10 * _peak_rate(record, layer))], _has_one_rate(record))
        remedy = _try_slower(record) if is_restless else f"{faster}, and check that the labels belong to the features"
        message = f"the score is flat: {opening:.4g} at first, and {last:.4g} now"
        yield _advice("N737", message, remedy, (f"{layer.label} changes {word}",))


def _is_restless(record: Record) -> bool:
    return bool(_quantile(record.ratio(_by_pace(record)[-1])) > HIGH_RATIO)


def _rising(record: Record, first: float, last: float) -> Diagnostic:
    message = f"the score has risen from {first:.4g} to {last:.4g}"
    return _advice("N736", message, _try_slower(record), (f"{_by_pace(record)[-1].label} changes fastest",))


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


def _peak_rate(record: Record, layer: LayerFacts) -> float:
    """The layer's highest learning rate, since a schedule may warm up. An updater with no rate gives 0."""
    weights = layer.weights[0]
    rates: Array = record.arrays["rate"][:, weights.column]
    return float(rates.max()) if weights.has_rate else 0


def _has_one_rate(record: Record) -> bool:
    """Whether all layers share a learning rate, so that one setting for the whole network can change it."""
    return len({_peak_rate(record, layer) for layer in _learners(record)}) == 1


def _try_slower(record: Record) -> str:
    """The one remedy for all signs of a rate that is too high. A rate that the layers share is lowered for all.

    Large updates swell the weights, after which the ratios look better than they are. So the first update counts too.
    """
    ratios = {layer.name: ratio for ratio, layer in _restless_layers(record)}
    fastest, rates = _by_pace(record)[-1], []
    for layer in _learners(record):
        peak, safe = _peak_rate(record, layer), _safe_rate(record, layer)
        if layer.name in ratios or layer is fastest or safe < 0.1 * peak:
            rates.append((layer, min(0.1 * peak, USUAL_RATIO / ratios.get(layer.name, HIGH_RATIO) * peak, safe)))
    is_common = _has_one_rate(record) or len(rates) > _MOST_SETTINGS
    return _try_rates([min(rates, key=lambda pair: pair[1])] if is_common else rates, is_common)


def _first_step(record: Record, layer: LayerFacts) -> np.float64:
    """The first update, over weights of about the size that Xavier's rule gives."""
    weights = layer.weights[0]
    return np.float64(record.arrays["change"][0, weights.column] * weights.size**0.25)


def _safe_rate(record: Record, layer: LayerFacts) -> float:
    """The rate at which the first step would have been FIRST_STEP."""
    rate = record.arrays["rate"][0, layer.weights[0].column] * FIRST_STEP / _first_step(record, layer)
    return float(rate) if rate > 0 else math.inf


def _try_rates(rates: list[tuple[LayerFacts, float]], is_common: bool) -> str:
    """Settings for these rates, to one digit. An updater that has no rate is replaced."""
    settings = [
        ("" if is_common else layer.prefix)
        + (f"learning_rate={float(f'{rate:.0e}'):g}" if 0 < rate < math.inf else "updater=adam")
        for layer, rate in rates[:_MOST_SETTINGS]
    ]
    return _try(*settings)


def _try(*settings: str) -> str:
    return f"try {override(*settings)}"


def _advice(code: str, message: str, remedy: str, notes: tuple[str, ...] = ()) -> Diagnostic:
    return Diagnostic(code, "warning", message, notes=notes, help=remedy)
