"""A Kalman filter as one associative scan, checked against the usual loop.

Given the state before it, each step has a Gaussian posterior, `N(A @ previous + b, C)`, and its
observation says something about that previous state: the information vector and matrix `eta` and
`J`. Two such steps join into one of the same form, so all the prefixes take about 2 log2(N) calls.
"""

from typing import NamedTuple

import numpy as np

import nd4jops

# A position and a velocity in the plane; only the position is observed.
DT = 0.1
F = np.eye(4) + DT * np.eye(4, k=2)
Q = np.kron([[DT**3 / 3, DT**2 / 2], [DT**2 / 2, DT]], np.eye(2))
H, R = np.eye(2, 4), 0.25 * np.eye(2)
PRIOR_MEAN, PRIOR_COVARIANCE = np.zeros((4, 1)), np.eye(4)


class Step(NamedTuple):
    A: np.ndarray
    b: np.ndarray
    C: np.ndarray
    eta: np.ndarray
    J: np.ndarray


def join(first: Step, second: Step) -> Step:
    shrink = np.linalg.inv(np.eye(4) + first.C @ second.J)
    forward, backward = second.A @ shrink, first.A.mT @ shrink.mT
    return Step(
        A=forward @ first.A,
        b=forward @ (first.b + first.C @ second.eta) + second.b,
        C=forward @ first.C @ second.A.mT + second.C,
        eta=backward @ (second.eta - second.J @ first.b) + first.eta,
        J=backward @ second.J @ first.A + first.J,
    )


def parallel_filter(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # Each step predicts N(transition @ previous + mean, noise). The first has the prior instead.
    count = len(observations)
    transition, noise = np.tile(F, (count, 1, 1)), np.tile(Q, (count, 1, 1))
    mean = np.zeros((count, 4, 1))
    transition[0], mean[0], noise[0] = 0, F @ PRIOR_MEAN, F @ PRIOR_COVARIANCE @ F.T + Q

    weight = H.T @ np.linalg.inv(H @ noise @ H.T + R)
    surprise, kept = observations - H @ mean, np.eye(4) - noise @ weight @ H
    steps = Step(
        A=kept @ transition,
        b=mean + noise @ weight @ surprise,
        C=kept @ noise,
        eta=transition.mT @ weight @ surprise,
        J=transition.mT @ weight @ H @ transition,
    )
    filtered = nd4jops.scan_associative(join, steps, validate_args=True)
    return filtered.b, filtered.C


def serial_filter(observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, covariance, means, covariances = PRIOR_MEAN, PRIOR_COVARIANCE, [], []
    for observation in observations:
        mean, covariance = F @ mean, F @ covariance @ F.T + Q
        gain = covariance @ H.T @ np.linalg.inv(H @ covariance @ H.T + R)
        mean = mean + gain @ (observation - H @ mean)
        covariance = covariance - gain @ H @ covariance
        means.append(mean)
        covariances.append(covariance)
    return np.array(means), np.array(covariances)


def main() -> None:
    rng = np.random.default_rng(0)
    path = (DT * rng.normal(0, DT**0.5, (2000, 2, 1)).cumsum(axis=0)).cumsum(axis=0)
    observations = path + rng.normal(0, 0.5, path.shape)

    means, covariances = parallel_filter(observations)
    serial_means, serial_covariances = serial_filter(observations)
    np.testing.assert_allclose(means, serial_means, atol=1e-8)
    np.testing.assert_allclose(covariances, serial_covariances, atol=1e-12)
    print(f"The scan matches the loop over {len(path)} steps.")
    print(f"Position error: {(observations - path).std():.2f} observed, ", end="")
    print(f"{(H @ means - path).std():.2f} filtered.")


if __name__ == "__main__":
    main()
