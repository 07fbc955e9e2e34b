"""Keeping the cost of large, short-lived buffers down."""

_LARGE_BLOCK = 30 << 20


def reuse_freed_blocks() -> None:
    """Once glibc has freed one large block, it keeps smaller ones for reuse.

    Until then it gives them back and faults them in again, which takes a third of a scan's time.
    """
    bytes(_LARGE_BLOCK)
