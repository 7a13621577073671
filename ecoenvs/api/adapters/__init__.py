"""Gymnasium's, PettingZoo's and Stable-Baselines3's interfaces, with no rules in them."""
