"""PPO at the engine's speed, for any model, with no torch."""
