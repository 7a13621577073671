"""The project's one neural network. Trained agents, evolved brains and learners all run it."""
