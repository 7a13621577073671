"""Models, policies and tools that only the studies use."""
