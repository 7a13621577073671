"""How genomes live and are scored: compiled, by births or from Python, on any workers."""
