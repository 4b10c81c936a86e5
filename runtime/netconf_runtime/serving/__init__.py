"""A model behind HTTP, of the extra `serve`."""

from netconf_runtime.serving.limits import Limits
from netconf_runtime.serving.routes import application
from netconf_runtime.serving.server import Server

__all__ = ["Limits", "Server", "application"]
