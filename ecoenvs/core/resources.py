"""The memory and the cores that this process may use."""

import psutil


def require_memory(needed: float, purpose: str) -> None:
    """Refuse, before allocating, what this machine cannot hold."""
    available = psutil.virtual_memory().available if needed > 50e6 else needed
    if needed > available:
        raise MemoryError(
            f"{purpose} would take {needed / 1e9:,.1f} GB, "
            f"but only {available / 1e9:,.1f} GB of memory is available"
        )
