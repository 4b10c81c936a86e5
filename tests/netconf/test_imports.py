import graphlib

import grimp


def test_no_module_of_netconf_is_in_an_import_circle():
    """import-linter compares siblings, and so misses a circle through a package's own `__init__`."""
    graph = grimp.build_graph("netconf", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(graphlib.TopologicalSorter(imports).static_order()) == graph.modules
