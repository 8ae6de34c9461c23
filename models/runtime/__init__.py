"""What runs a network: ONNX Runtime on a CPU, torch on a GPU."""

import os

# ONNX Runtime's official builds report usage to Microsoft, and only this, set before their import, stops all of it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
