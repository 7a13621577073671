"""ClimateReversal-v0 and ClimateTurnover-v0: one endless life, in which what is good changes."""
