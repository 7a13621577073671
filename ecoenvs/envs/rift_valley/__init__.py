"""RiftValley-v0. `rules.step` lists what happens in a step, and `parameters` has every number."""
