"""Networks, preprocessing, the model folder format and inference."""
