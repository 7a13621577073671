"""The climate model of Nisioti et al. (2021): terrain, soil, lakes and plants."""
