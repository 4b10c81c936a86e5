"""ONNX models as DL4J networks. Only this folder needs the extra `onnx`."""
