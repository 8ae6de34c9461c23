"""Work that outlives a request: the queue, the worker and what each kind of job does."""
