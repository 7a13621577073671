"""The foraging bird of Mangel and Clark (1988), with and without cues to its food."""
