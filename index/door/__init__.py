"""The operations of `Gallery`, in groups. Rights are checked here, and the work is done by the folders beside it."""
