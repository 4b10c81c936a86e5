"""import-linter compares a folder's files with each other, and so misses a circle through its `__init__.py`."""

import graphlib

import grimp
import pytest


@pytest.mark.parametrize("package", ["netconf_runtime", "netconf_cli"])
def test_no_modules_import_each_other_in_a_circle(package):
    graph = grimp.build_graph(package, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) == graph.modules
