"""What every package builds on: the errors that users see, whole-file writes, and progress reports."""
