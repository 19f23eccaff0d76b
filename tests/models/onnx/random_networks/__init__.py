"""A real DL4J builds networks of random layers, options and weights, and ONNX must agree with it.

python -m tests.models.onnx.random_networks VERSION FIRST_SEED COUNT FOLDER
"""
