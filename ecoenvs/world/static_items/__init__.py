"""Items that are laid once and never regrow, by Jelly Bean World's sampler."""
