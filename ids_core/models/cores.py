"""Scoring blocks of rows side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch


def map_blocks(work: Callable[[np.ndarray], np.ndarray], blocks: Sequence[np.ndarray]) -> np.ndarray:
    """The results, joined. Uses as many cores as `torch.set_num_threads` allows, and one for each block.

    Torch's own threads spin while they wait for each other, which on a busy machine costs ten times the work.
    """
    allowed = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        if (threads := min(allowed, len(blocks))) == 1:
            return np.concatenate([work(block) for block in blocks])
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            return np.concatenate(list(pool.map(work, blocks)))
    finally:
        torch.set_num_threads(allowed)
