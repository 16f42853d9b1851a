"""Reads an ONNX model into a graph and its weights."""
