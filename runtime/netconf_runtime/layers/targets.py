"""Matching labels to the output that they are compared with."""

from netconf.diagnostics import NetconfError, error, option
from netconf.losses import Loss
from netconf_runtime.backend import Array, as_rows
from netconf_runtime.layers.base import Mask, Run, Site, Target
from netconf_runtime.layers.layout import outer_axes
from netconf_runtime.layers.objectives import label_width


def target_of(site: Site, run: Run) -> Target | None:
    """The labels of this output layer, or None in a pass that only predicts."""
    target = run.targets.get(site.name)
    if target is None and run.scoring and site.is_output:
        raise error("N404", f"{site.label} needs labels", help="give them after the features")
    return target


def aligned(target: Target, z: Array, feature_mask: Mask, loss: Loss, site: Site) -> Target:
    """The labels and their mask as rows that match those of `z`. Without a label mask, padding is not scored."""
    labels, mask = target.labels, feature_mask if target.mask is None else target.mask
    wanted = (*z.shape[:-1], label_width(loss, z.shape[-1]))
    # Steps of sequences may have been made into rows, on either side.
    same_rows = 2 in (z.ndim, labels.ndim) and as_rows(labels).shape == (len(as_rows(z)), wanted[-1])
    if labels.shape != wanted and not same_rows:
        raise _mismatch("labels", labels.shape, wanted, site)
    if mask is not None and (len(as_rows(mask)) != len(as_rows(z)) or mask.shape[-1] not in (1, z.shape[-1])):
        raise _mismatch("label mask", mask.shape, z.shape, site)
    return Target(as_rows(labels), None if mask is None else as_rows(mask))


def _mismatch(what: str, given: tuple[int, ...], wanted: tuple[int, ...], site: Site) -> NetconfError:
    axes = outer_axes(site.output_type)
    has_other_steps = len(given) == len(wanted) == 3 and given[1:] == wanted[1:]
    given, wanted = (tuple(shape[a] for a in axes) if len(shape) == len(axes) else shape for shape in (given, wanted))
    remedy = f"reshape the {what}, or change the layer's `nout`"
    if sorted(given) == sorted(wanted):
        remedy = f"swap the axes of the {what}"
    elif what == "labels" and has_other_steps:
        one_label = f"give one label for each sequence ({option('per_sequence', True)})"
        remedy = f"{one_label}, or keep the number of steps with the mode Same"
    elif what == "labels" and given[1] == 1 < wanted[1]:
        remedy = f"make each class number a one-hot row of {wanted[1]} values, or use the loss SparseMCXENT"
    return error("N404", f"{site.label} needs {what} of shape {list(wanted)}, not {list(given)}", help=remedy)
