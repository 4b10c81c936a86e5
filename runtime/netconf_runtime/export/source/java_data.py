"""Tables in Java. They are strings of Base64, since literal arrays would soon outgrow a method's 64 KiB."""

import base64
from collections.abc import Iterable, Iterator

from netconf_runtime.backend import Array
from netconf_runtime.export.source.code import INDENT

STRING_BYTES = 48_000  # 64,000 characters of Base64
DECODER = """
private static final class NcData {
    static java.nio.ByteBuffer bytes(String... pieces) {
        return java.nio.ByteBuffer.wrap(java.util.Base64.getDecoder().decode(String.join("", pieces)));
    }

    static double[] doubles(String... pieces) {
        java.nio.DoubleBuffer values = bytes(pieces).asDoubleBuffer();
        return java.nio.DoubleBuffer.allocate(values.remaining()).put(values).array();
    }

    static int[] ints(String... pieces) {
        java.nio.IntBuffer values = bytes(pieces).asIntBuffer();
        return java.nio.IntBuffer.allocate(values.remaining()).put(values).array();
    }

    static java.util.List<String> texts(String... pieces) {
        java.util.List<String> texts = new java.util.ArrayList<>();
        for (java.nio.ByteBuffer bytes = bytes(pieces); bytes.hasRemaining();) {
            byte[] text = new byte[bytes.getInt()];
            bytes.get(text);
            texts.add(new String(text, java.nio.charset.StandardCharsets.UTF_8));
        }
        return java.util.Collections.unmodifiableList(texts);
    }
}"""


def strings(data: bytes) -> Iterator[str]:
    for start in range(0, len(data), STRING_BYTES):
        yield f'"{base64.b64encode(data[start : start + STRING_BYTES]).decode()}"'


def packed(texts: Iterable[str]) -> bytes:
    """Each text in UTF-8, after its length in four bytes."""
    return b"".join(len(data).to_bytes(4, "big") + data for data in map(str.encode, texts))


def numbers(name: str, values: Array) -> Iterator[str]:
    kind, dtype = ("int", ">i4") if values.dtype.kind == "i" else ("double", ">f8")
    return _field(f"private static final {kind}[] {name}", f"{kind}s", values.astype(dtype).tobytes())


def texts(access: str, name: str, values: Iterable[str]) -> Iterator[str]:
    return _field(f"{access} static final java.util.List<String> {name}", "texts", packed(values))


def _field(declaration: str, decoder: str, data: bytes) -> Iterator[str]:
    yield f"{declaration} = NcData.{decoder}("
    yield from (INDENT + ", " * bool(index) + piece for index, piece in enumerate(strings(data)))
    yield ");"
