"""In a notebook, an environment draws itself through the wrappers of Gymnasium and PettingZoo."""

import sys
from typing import Any

import gymnasium
from pettingzoo.utils import BaseParallelWrapper, BaseWrapper

WRAPPERS = gymnasium.Wrapper, gymnasium.vector.VectorWrapper, BaseWrapper, BaseParallelWrapper


def png_through(wrapper: Any) -> Any:
    """A wrapper's own picture, or else that of the environment beneath it, if it has one."""
    for env in (wrapper, wrapper.unwrapped):
        if hasattr(env, "_repr_png_"):
            return env._repr_png_()
    return None


def draw_through_wrappers() -> None:
    """Wrappers hide `_repr_png_`, so tell IPython, if it is running, to look beneath them."""
    if shell := "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
        printers = shell.display_formatter.formatters["image/png"].type_printers
        for kind in WRAPPERS:
            printers.setdefault(kind, png_through)
