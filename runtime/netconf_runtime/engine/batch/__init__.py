"""From a caller's arrays, in DL4J's axes, to checked ones in the inner layout."""

from netconf_runtime.engine.batch.arguments import as_array, listed, unlisted
from netconf_runtime.engine.batch.contents import Batch
from netconf_runtime.engine.batch.intake import Intake, holds_index_rows, loss_of, scored_layer

__all__ = ["Batch", "Intake", "as_array", "holds_index_rows", "listed", "loss_of", "scored_layer", "unlisted"]
