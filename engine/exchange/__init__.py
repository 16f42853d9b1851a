"""Takes networks out as ONNX or source code, and brings ONNX networks in."""
