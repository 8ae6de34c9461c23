"""Sets up each kind of stage that the training loop runs."""
