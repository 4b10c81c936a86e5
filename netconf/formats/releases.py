"""DL4J's releases, as far as their files tell them apart."""

from enum import IntEnum
from typing import Any

from netconf.diagnostics import error
from netconf.diagnostics.spelling import loose
from netconf.keras_preprocessors import PACKAGE

# In place of a release: M2.1's format together with what netconf adds to it.
NATIVE = "netconf"


class Release(IntEnum):
    """0.8 also stands for 0.7.2, and 0.5 for 0.4."""

    V0_5 = 1
    V0_6 = 2
    V0_7 = 3
    V0_8 = 4
    V0_9 = 5
    ALPHA = 6
    BETA = 7
    BETA2 = 8
    BETA3 = 9
    BETA4 = 10
    BETA5 = 11
    BETA6 = 12
    BETA7 = 13
    M1 = 14
    M1_1 = 15
    M2 = 16
    M2_1 = 17

    @property
    def label(self) -> str:
        name = self.name.replace("_", ".")
        if self <= Release.V0_9:
            return f"{name[1:]}.{int(self in (Release.V0_7, Release.V0_9))}"
        return f"1.0.0-{name if self >= Release.M1 else name.lower()}"

    @property
    def first_alike(self) -> "Release":
        """The oldest release whose configurations `recognise` may take for this one's."""
        return Release.BETA4 if self is Release.BETA6 else min(self, Release.BETA7)


_NAMES = {release.label: release for release in Release} | {NATIVE: Release.M2_1}
_BEFORE_THE_MOVE = tuple(
    f".keras.preprocessors.{name}Preprocessor" for name in ("Reshape", "Permute", "KerasFlattenRnn")
)


def target_release(name: str) -> Release:
    """The release to write for, from its name with or without `1.0.0-`."""
    for label, release in _NAMES.items():
        if loose(name) in (loose(label), loose(label.removeprefix("1.0.0-"))):
            return release
    choices = ", ".join(release.label.removeprefix("1.0.0-") for release in Release)
    raise error("N301", f"netconf does not write for the release `{name}`", help=f"name one of {choices}")


def recognise(objects: list[dict[str, Any]]) -> Release:
    """The release that wrote a configuration, given the objects in it, outermost first.

    The files of beta4 and beta5 count as beta6's. Most files of beta7, M1 and M2 are the same as M2.1's.
    """

    def has(*keys: str, but_no: str = "") -> bool:
        return any(all(key in fields for key in keys) and but_no not in fields for fields in objects)

    def lacks(java_class: str, key: str) -> bool:
        return any(str(fields.get("@class")).endswith(java_class) and key not in fields for fields in objects)

    network = objects[0]
    if "dataType" not in network:
        if has("activationFunction", "updater", but_no="activationFn"):
            if has("pretrain", "numIterations"):
                return Release.V0_7
            return Release.V0_6 if has("epsilon") or has("lossFn") else Release.V0_5
        if has("updater", "learningRate"):
            return Release.V0_9 if has("iupdater") else Release.V0_8
        if "legacyBatchScaledL2" in network:
            return Release.BETA3
        if "backprop" in network:
            if not has("@class", "layerName") and has("layerName"):
                return Release.ALPHA
            is_beta = has("l1ByParam") or has("configProperties", but_no="numOutputs")
            return Release.BETA if is_beta else Release.BETA2
    if has("gainInit", "nin") and not has("timeDistributedFormat"):
        return Release.BETA6
    if any(str(fields.get("@class")).endswith(_BEFORE_THE_MOVE) for fields in objects):
        return Release.BETA7
    if has("initializedHelper") or lacks(".MergeVertex", "mergeAxis") or lacks(".Yolo2OutputLayer", "format"):
        return Release.BETA7
    return Release.BETA7 if any(map(_counts_one_direction, objects)) else Release.M2_1


def follows_beta7(objects: list[dict[str, Any]]) -> bool | None:
    """Whether 1.0.0-M1 or later wrote a configuration that is no older than beta7. None where nothing shows it."""
    signs = {_sign_of_m1(str(fields.get("@class")), fields) for fields in objects} - {None}
    return signs.pop() if len(signs) == 1 else None


def _sign_of_m1(java_class: str, fields: dict[str, Any]) -> bool | None:
    match java_class.rpartition(".")[2] if java_class.startswith("org.deeplearning4j.") else None:
        case "Dropout":
            return "initializedHelper" not in fields
        case "MergeVertex":
            return "mergeAxis" in fields
        case "RnnOutputLayer" if fields.get("rnnDataFormat", "") is None:
            return True
        case "Convolution1DLayer" | "Convolution1D" if isinstance(kernel := fields.get("kernelSize"), list):
            return kernel[1:] not in ([], [1]) or None  # from M2 on, the builder repeats the length
    return java_class.startswith(PACKAGE) or None


def _counts_one_direction(layer: dict[str, Any]) -> bool:
    forward = layer.get("fwd")
    if not isinstance(forward, dict) or layer.get("mode") != "CONCAT":
        return False
    return bool(forward.get("nout")) and forward["nout"] == layer.get("nout")
