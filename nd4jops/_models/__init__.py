"""Saved models. `model` checks each call once, and hands it to a `runner`: DL4J's or ONNX's."""
