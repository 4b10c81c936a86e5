"""DL4J ignores `useLogStd` in a file. It takes a batch normalization to store variances only if `variables` says so."""

from netconf.formats.tree import JsonObject


def list_variances(network: JsonObject) -> None:
    for node in network.outermost_first():
        if node.kind != "BatchNormalization" or not (node.schema and node.parent and node.parent.is_settings):
            continue
        settings, is_logarithm = node.parent, node.fields["useLogStd"]
        if is_logarithm == ("var" in (settings.fields.get("variables") or ())):
            learnt = [] if node.fields["lockGammaBeta"] else ["gamma", "beta"]
            settings.fields["variables"] = [*learnt, "mean", "log10stdev" if is_logarithm else "var"]
            settings.note("variables", "a batch normalization's parameters were listed, so that DL4J keeps `useLogStd`")
