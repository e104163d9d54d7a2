"""Runs named graphs: ONNX Runtime on the CPU, torch on CUDA."""
