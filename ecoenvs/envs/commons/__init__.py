"""Commons-v0: a band of foragers, and berries that grow back only where berries are left."""
