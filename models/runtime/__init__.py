"""What runs a network: ONNX Runtime on a CPU, torch on a GPU."""
