"""What is inherited, and how a genome becomes an organism."""
