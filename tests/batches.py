"""A model's first world, reset and ready to step."""

from ecoenvs.core.run.batch import Batch


def started(model):
    batch = Batch(model)
    batch.reset(0)
    return batch, batch.worlds.row()
