"""A network in a form that DL4J runs rightly on padded batches."""

from netconf.padding.rewriting import for_padded_batches, release_warnings

__all__ = ["for_padded_batches", "release_warnings"]
