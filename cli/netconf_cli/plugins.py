"""Users' own layers. Only the command line names code to run: nothing in a model file ever does."""

import importlib
import importlib.util
import sys
from pathlib import Path

from netconf.diagnostics import NetconfError, error

loaded: list[str] = []  # which worker processes must load too


def load_plugin(name: str) -> None:
    """Run a Python file, or import a module, whose classes register themselves."""
    loaded.append(name)
    try:
        if not name.endswith(".py"):
            importlib.import_module(name)
            return
        spec = importlib.util.spec_from_file_location(f"netconf_plugin_{Path(name).stem}", name)
        assert spec is not None
        assert spec.loader is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    except NetconfError:
        raise
    except Exception as failure:
        raise error(
            "N446",
            f"cannot load the plugin `{name}`",
            notes=[f"{type(failure).__name__}: {failure}"],
            help="name a .py file or an installed module, and check that it runs by itself in Python",
        ) from None
