"""Sums up many vectors in a few."""

from sklearn.cluster import KMeans

from models.runtime.base import Vectors

# With few vectors there are fewer clusters, of this many on average.
_MEAN_MEMBERS = 8


def cluster_centres(vectors: Vectors, most: int) -> Vectors:
    count = max(1, min(most, len(vectors) // _MEAN_MEMBERS))
    return KMeans(count, init="random", n_init=1, max_iter=8, random_state=0).fit(vectors).cluster_centers_
