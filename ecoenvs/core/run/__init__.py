"""Running models: the driver, batches of worlds, threads, and policies in compiled loops."""
