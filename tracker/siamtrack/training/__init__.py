"""Data, synthesis, losses, the training loop and ONNX export."""
