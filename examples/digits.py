"""Handwritten digits, natively and on a real ND4J: labels, a summed-area table, and a user's op.

The data is the UCI optical digits set, by E. Alpaydin and C. Kaynak, which scikit-learn ships.
"""

import warnings

import numpy as np
from sklearn.datasets import load_digits

import nd4jops


class LargestGap(nd4jops.BaseIndexAccumulation):
    """Where two arrays differ most."""

    def op(self, x: float, y: float) -> float:
        return abs(x - y)

    def update(self, accum: float, accumIdx: int, x: float, y: float, idx: int) -> int:
        return idx if accumIdx < 0 or self.op(x, y) > accum else accumIdx


def summed_area(images: np.ndarray, backend: str) -> np.ndarray:
    """table[n, r, c] is the ink of image n in rows 0 to r and columns 0 to c."""
    return nd4jops.cumsum(nd4jops.cumsum(images, 1, backend=backend), 2, backend=backend)


def main() -> None:
    digits = load_digits()
    images, truth = digits.images, digits.target
    known, known_truth, unseen, unseen_truth = images[::2], truth[::2], images[1::2], truth[1::2]
    centroids = np.stack([known[known_truth == digit].mean(axis=0) for digit in range(10)])
    distances = ((unseen[:, None] - centroids) ** 2).sum(axis=(2, 3))

    # ND4J's known faults need NaN or far longer sums than this data has.
    warnings.simplefilter("ignore", nd4jops.Nd4jOpsWarning)

    labels = nd4jops.argmin(distances, axis=1)
    np.testing.assert_array_equal(labels, nd4jops.argmin(distances, axis=1, backend="jvm"))
    print(f"Nearest centroid: {np.mean(labels == unseen_truth):.1%} of {len(labels)} right")

    table = summed_area(images, "native")
    np.testing.assert_array_equal(table, summed_area(images, "jvm"))
    centre = table[0, 5, 5] - table[0, 1, 5] - table[0, 5, 1] + table[0, 1, 1]
    print(f"Ink in the central 4 x 4 of the first image: {centre:.0f} of {table[0, -1, -1]:.0f}")
    print("ND4J gives the same labels and the same table")

    gaps = nd4jops.index_reduce(LargestGap(), unseen, centroids[labels], axis=(1, 2))
    oddest = nd4jops.argmax(gaps.value)
    row, column = (int(axis[oddest]) for axis in gaps.coords)
    print(f"Pixel furthest from its centroid: image {oddest}, row {row}, column {column}")


if __name__ == "__main__":
    main()
