"""From a text as ids to the positions of each id: an inverted index."""

import numpy as np
lazy from scipy.sparse import csr_array

from ngramkit.engine.array_types import Ids, Integers


def positions_by_id(ids: Ids, id_count: int) -> tuple[Integers, Integers]:
    """Two int64 arrays: id i is at positions[bounds[i] : bounds[i + 1]], ascending."""
    # Turning a sparse matrix's rows into columns is a counting sort.
    by_position = np.ones(len(ids), np.bool_), ids, np.arange(len(ids) + 1)
    by_id = csr_array(by_position, (len(ids), id_count)).tocsc()
    return by_id.indptr.astype(np.int64), by_id.indices.astype(np.int64, copy=False)
