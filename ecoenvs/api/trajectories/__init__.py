"""What happens within episodes, as tables: each step, each life, and measures of a group."""
