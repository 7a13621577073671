"""How one generation leads to the next: optimisers, births and imitation."""
