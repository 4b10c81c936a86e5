"""Layers, a file for each family."""

# ruff: noqa: F403
from typing import TYPE_CHECKING

from netconf.layers.base import Layer as Layer
from netconf.schema.lazy import lazy_family

if TYPE_CHECKING:
    from netconf.layers.attention import *
    from netconf.layers.autoencoders import *
    from netconf.layers.base import *
    from netconf.layers.capsules import *
    from netconf.layers.convolution import *
    from netconf.layers.dense import *
    from netconf.layers.embedding import *
    from netconf.layers.image_output import *
    from netconf.layers.local import *
    from netconf.layers.normalization import *
    from netconf.layers.output import *
    from netconf.layers.pooling import *
    from netconf.layers.recurrent import *
    from netconf.layers.resizing import *
    from netconf.layers.wrappers import *
else:
    __getattr__ = lazy_family(
        Layer,
        __name__,
        (
            "base",
            "dense",
            "output",
            "recurrent",
            "wrappers",
            "convolution",
            "pooling",
            "normalization",
            "embedding",
            "resizing",
            "autoencoders",
            "image_output",
            "attention",
            "local",
            "capsules",
        ),
        "org.deeplearning4j.nn.conf.ocnn.",
        "netconf.layers.",
    )
