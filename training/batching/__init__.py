"""From samples to batches: the plan of an epoch, augmentation and cached features."""
