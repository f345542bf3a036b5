"""A three-class table with a wide-ranging number, a constant and a category."""

import numpy as np
import polars as pl

from ids_core.features.encoding import Encoder
from ids_core.models.network_recipes import NetworkRecipe
from ids_core.sources.schema import Column

QUICK = NetworkRecipe(hidden=(24, 12), learning_rate=0.02, one_cycle=True, batch=128, epochs=20)


def toy_table(rows=600, seed=0, category=True):
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % 3
    frame = pl.DataFrame(
        {
            "protocol": np.where(labels == 2, "udp", random.choice(["tcp", "icmp"], rows)),
            "size": 500 + 300 * labels + random.normal(0, 70, rows),
            "bytes": np.exp(random.normal(4 + 2 * (labels == 1), 1.5)),
            "constant": np.full(rows, 7.0),
            "offset": random.normal(0, 3, rows),
        }
    )
    columns = [Column(name=name) for name in frame.columns[1:]]
    if category:
        columns.insert(0, Column(name="protocol", kind="category"))
    encoder = Encoder.fit(frame, columns)
    return encoder.matrix(frame), labels, encoder
