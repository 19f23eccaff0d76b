"""A CSV through a team's own Java class, its normalizer and its network, to labels.

It writes flowers.csv and flowers.zip into the current folder.
"""

from pathlib import Path

import numpy as np

import nd4jops
from nd4jops import jvm

TEAM = Path(__file__).with_name("team")

nd4j = jvm.connect()  # A built system would pass classpath=["app.jar", "lib/*"].
prepare = nd4j.function(TEAM / "Features.java", "prepare")

# What the team has already: some data, and a network that Java has trained on it.
kinds = np.arange(150) % 3
sizes = np.random.default_rng(0).lognormal(kinds[:, None] * [0.5, -0.5, 1, 0], 0.3)
np.savetxt("flowers.csv", sizes, delimiter=",")
nd4j.function(TEAM / "Trainer.java", "train")("flowers.zip", prepare(sizes), np.eye(3)[kinds])

# The pipeline, from Python.
model = nd4j.load_model("flowers.zip")
labels = nd4jops.argmax(model(prepare(nd4jops.load("flowers.csv"))), axis=1)

in_java = nd4j.function(TEAM / "Trainer.java", "label")("flowers.zip", "flowers.csv")
print(
    f"{np.sum(labels == in_java)} of 150 labels equal Java's; {np.sum(labels == kinds)} are right"
)
