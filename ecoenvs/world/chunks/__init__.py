"""The land in patches of 32 x 32 cells, of which only those that agents sense are simulated."""
