"""Layers with a loss over images and volumes."""

import functools
from collections.abc import Sequence

from netconf import layers as schema
from netconf.activations import Identity, Softmax
from netconf.diagnostics import error
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.formulas.activations import sigmoid, softmax
from netconf_runtime.formulas.derivatives import gradients
from netconf_runtime.formulas.expression import Expr, Level, exp, maximum, minimum, sqrt, where
from netconf_runtime.formulas.program import Formula, Program, Recorder
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State, Target
from netconf_runtime.layers.layout import to_outer
from netconf_runtime.layers.objectives import objective
from netconf_runtime.layers.output import LossOnly
from netconf_runtime.layers.padding import masked_pass
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import added, without_padding
from netconf_runtime.layers.registry import implements
from netconf_runtime.layers.targets import target_of

implements(schema.CnnLossLayer, schema.Cnn3DLossLayer)(LossOnly)

# The channels of a predicted box, and those of a label.
_CENTRE, _SIZE, _CONFIDENCE, _CLASSES = slice(0, 2), slice(2, 4), slice(4, 5), slice(5, None)
_NEAR, _FAR, _LABEL_CLASSES = slice(0, 2), slice(2, 4), slice(4, None)

_SIGMOID = Formula(sigmoid)
_SOFTMAX = Formula(softmax)
_SCALED = Formula(lambda z, prior: exp(z) * prior, Level.ELEMENT, Level.ELEMENT)
_ROOT = Formula(sqrt)


def _overlap(box: Sequence[Expr], corners: Sequence[Expr]) -> Expr:
    """Intersection over union, of a box's centre and size with a label's corners."""
    x, y, width, height = box
    left, top, right, bottom = corners
    across = minimum(x + width / 2, right) - maximum(x - width / 2, left)
    down = minimum(y + height / 2, bottom) - maximum(y - height / 2, top)
    shared = maximum(across, 0) * maximum(down, 0)
    return shared / where(shared > 0, width * height + (right - left) * (bottom - top) - shared, 1)


_OVERLAP = Formula(lambda *values: _overlap(values[:4], values[4:]), *[Level.ELEMENT] * 8)


@functools.cache
def _confidence_loss(lambda_no_obj: float) -> Program:
    """The loss, and its slopes for the box and the confidence. Only a responsible box should be confident."""
    recorder = Recorder()
    box, corners, (confidence, responsible) = recorder.arrays(4), recorder.arrays(4), recorder.arrays(2)
    miss = confidence - where(responsible > 0, _overlap(box, corners), 0)
    loss = where(responsible > 0, 1, lambda_no_obj) * miss * miss
    return recorder.program([loss, *gradients([loss], [1], [*box, confidence])])


@implements(schema.Yolo2OutputLayer)
class Yolo2(Layer[schema.Yolo2OutputLayer], replayable=True):
    """Each cell of the grid predicts several boxes. The one that best overlaps the cell's object answers for it."""

    def __init__(self, config: schema.Yolo2OutputLayer, site: Site) -> None:
        super().__init__(config, site)
        self._priors = site.backend.asarray(config.bounding_boxes.data).reshape(-1, 2)
        self._place_loss = objective(config.loss_position_scale, Identity(), site.backend)
        self._class_loss = objective(config.loss_class_predictions, Softmax(), site.backend)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, xp = run.backend, run.backend.xp
        z = x.reshape(-1, x.shape[-1] // len(self._priors))  # a row for each box
        priors = xp.tile(self._priors, (len(z) // len(self._priors), 1))
        (y,) = backend.apply(_SIGMOID.forward, z)
        backend.map(_SCALED.forward, [z[:, _SIZE], priors], [y[:, _SIZE]])

        def to_input(dy: Array, d_logits: Array) -> Array:
            (dz,) = backend.apply(_SIGMOID.backward, z, dy)
            backend.map(_SCALED.backward, [z[:, _SIZE], priors, dy[:, _SIZE]], [dz[:, _SIZE]])
            backend.assign(dz[:, _CLASSES], d_logits)
            return dz.reshape(x.shape)

        if (target := target_of(self.site, run)) is None:
            backend.map(_SOFTMAX.forward, [z[:, _CLASSES]], [y[:, _CLASSES]])

            def backward(dy: Array) -> Array:
                dy = dy.reshape(z.shape)
                return to_input(dy, *backend.apply(_SOFTMAX.backward, z[:, _CLASSES], dy[:, _CLASSES]))

            return masked_pass(backend, y.reshape(x.shape), mask, backward)
        labels, scored = self._by_box(backend, target, x, mask)
        responsible, dy = backend.empty((len(y), 1)), backend.zeros(y.shape)
        loss = backend.derive(self._box_loss, backend, y, labels, x.shape[:-1], responsible, dy)
        class_loss, d_logits = self._class_loss(backend, z[:, _CLASSES], labels[:, _LABEL_CLASSES], responsible)
        loss = without_padding(backend, added(backend, loss, class_loss).reshape(*x.shape[:-1], -1), scored)
        return Pass(x, mask, lambda _: without_padding(backend, to_input(dy, d_logits), scored), loss=loss)

    def _by_box(self, backend: Backend, target: Target, x: Array, mask: Mask) -> tuple[Array, Mask]:
        """The label of each box's cell, and the mask of the cells that are scored."""
        boxes, mask = len(self._priors), mask if target.mask is None else target.mask[..., :1]
        wanted = backend.xp.broadcast_to(x[..., :1], (*x.shape[:-1], x.shape[-1] // boxes - 1))
        if target.labels.shape != wanted.shape:
            needed, given = (list(to_outer(array, self.site.output_type).shape) for array in (wanted, target.labels))
            raise error(
                "N421",
                f"{self.site.label} needs labels of shape {needed}, not {given}",
                help="give each cell the corners x1, y1, x2, y2 of its object, in cells, and then its one-hot class",
            )
        return backend.derive(as_rows(without_padding(backend, target.labels, mask)).repeat, boxes, 0), mask

    def _box_loss(
        self, backend: Backend, y: Array, labels: Array, cells: tuple[int, ...], responsible: Array, dy: Array
    ) -> Array:
        """Each box's loss for place, size and confidence. It also fills in `responsible` and the gradient `dy`."""
        xp, boxes, weight = backend.xp, len(self._priors), self.config.lambda_coord
        _, rows, columns, _ = backend.asarray(xp.indices((*cells, boxes))).reshape(4, -1)
        shapes = [y[:, 0] + columns, y[:, 1] + rows, *y[:, _SIZE].T, *labels[:, :4].T]
        best = backend.apply(_OVERLAP.forward, *shapes)[0].reshape(-1, boxes).argmax(axis=1)
        has_object = labels[:, _LABEL_CLASSES].any(axis=1)
        responsible[:, 0] = (best[:, None] == xp.arange(boxes)).ravel() & has_object
        program = _confidence_loss(self.config.lambda_no_obj)
        loss, *slopes = backend.apply(program, *shapes, y[:, _CONFIDENCE.start], responsible[:, 0])
        dy[:, : _CONFIDENCE.stop] = xp.stack(slopes, axis=1)

        near, far = labels[:, _NEAR], labels[:, _FAR]
        centre_loss, d_centre = self._place_loss(backend, y[:, _CENTRE], (near + far) / 2 % 1, responsible)
        roots, wanted = (backend.apply(_ROOT.forward, sizes)[0] for sizes in (y[:, _SIZE], far - near))
        size_loss, d_roots = self._place_loss(backend, roots, wanted, responsible)
        dy[:, _CENTRE] += weight * d_centre
        dy[:, _SIZE] += weight * backend.apply(_ROOT.backward, y[:, _SIZE], d_roots)[0]
        return backend.asarray(loss[:, None] + weight * (centre_loss + size_loss))
