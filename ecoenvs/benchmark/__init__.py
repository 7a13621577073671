"""The benchmark: held-out scenarios, and the protocol that scores an agent."""
