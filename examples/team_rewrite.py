"""A team's Java method and network as checked NumPy, with one mistake found on the way.

This is the way for a network that cannot be translated. It writes into the current folder.
"""

import zipfile
from pathlib import Path

import numpy as np
from team import rewrite

import nd4jops
from nd4jops.testing import assert_matches_jvm

TEAM = Path(__file__).with_name("team")

nd4j = nd4jops.jvm.connect()  # A built system would pass classpath=["app.jar", "lib/*"].
java_prepare = nd4j.function(TEAM / "Features.java", "prepare")

# What the team has already: some data, and a network that Java has trained on it.
kinds = np.arange(150) % 3
sizes = np.random.default_rng(0).lognormal(kinds[:, None] * [0.5, -0.5, 1, 0], 0.3)
np.savetxt("flowers.csv", sizes, delimiter=",")
features = java_prepare(sizes)
nd4j.function(TEAM / "Trainer.java", "train")("flowers.zip", features, np.eye(3)[kinds])

# The method.
print(nd4jops.crosscheck(rewrite.prepare, like=sizes, against=java_prepare), end="\n\n")

# The network's weights and its normalizer's statistics.
model = nd4j.load_model("flowers.zip")
saved = {f"{layer}/{k}": one for layer, own in model.weights.items() for k, one in own.items()}
saved |= nd4jops.load(zipfile.ZipFile("flowers.zip").extract("normalizer.bin"))
np.savez("flowers.npz", **saved)


def draft(features):
    scaled = (features - saved["mean"]) / saved["std"]
    hidden = np.tanh(scaled @ saved["hidden/W"] + saved["hidden/b"])
    powers = np.exp(hidden @ saved["layer1/W"] + saved["layer1/b"])
    return {"input": scaled, "hidden": hidden, "output": powers / powers.sum()}


# The draft is right for one row, and wrong for two. The rewrite has the correction.
print(nd4jops.crosscheck(draft, like=features, against=model), end="\n\n")
assert_matches_jvm(rewrite.forward, like=features, against=model)

in_java = nd4j.function(TEAM / "Trainer.java", "label")("flowers.zip", "flowers.csv")
print(f"{np.sum(rewrite.label(sizes) == in_java)} of 150 labels equal Java's")
