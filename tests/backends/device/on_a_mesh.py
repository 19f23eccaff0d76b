"""Run by `test_jax.py`, in a process of its own: JAX counts its devices once."""

import numpy as np

import nd4jops
from tests.backends.dask.ops import fill_forward
from tests.optional import device_library

jax = device_library("jax")
jax.config.update("jax_num_cpu_devices", 2)

X = np.random.default_rng(0).random((4, 6), np.float32)
RESETS = np.arange(6) == 2


def calls(x):
    return [
        nd4jops.logcumsumexp(x, 1),
        nd4jops.scan_associative(lambda a, b: a + b, x, axis=1),
        nd4jops.cumsum(x, 1, include_initial=True),
        nd4jops.linear_recurrence(0.5, x, 1, resets=RESETS, reverse=True),
        nd4jops.argmax(x, 1, keepdims=True),
        *nd4jops.cummax(x, 1, where=x > 0.1),
        *nd4jops.top_k(x, 2, where=x > 0.1),
        *nd4jops.index_reduce(nd4jops.IAMin(), x, axis=1),
    ]


def gradient(x):
    return jax.grad(lambda x: nd4jops.linear_recurrence(0.5, x, 1).sum() + calls(x)[0].sum())(x)


def assert_close(found, expected):
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-5)


def main():
    expected, rows, columns = calls(X), jax.P("i"), jax.P(None, "i")
    explicit = jax.make_mesh((2,), ("i",), (jax.sharding.AxisType.Explicit,))
    by_rows = jax.device_put(X, jax.NamedSharding(explicit, rows))
    assert_close(found := calls(by_rows), expected)
    assert all(result.sharding.spec[0] == "i" for result in found)
    assert_close([nd4jops.cumsum(by_rows)], [nd4jops.cumsum(X)])
    with jax.set_mesh(explicit):
        assert_close([jax.jit(gradient)(by_rows)], [jax.jit(gradient)(X)])
        assert_close(jax.jit(calls)(jax.device_put(X, columns)), expected)

    automatic = jax.make_mesh((2,), ("i",), (jax.sharding.AxisType.Auto,))
    on_both = jax.device_put(X, jax.NamedSharding(automatic, rows))
    assert_close(jax.jit(calls)(on_both), expected)

    def each(x):
        return [*calls(x), gradient(x), nd4jops.scan(fill_forward, x, 1)]

    mapped = jax.jit(jax.shard_map(each, mesh=explicit, in_specs=rows, out_specs=rows))
    assert "callback" in mapped.lower(by_rows).as_text()
    assert_close(mapped(by_rows), [*expected, jax.jit(gradient)(X), X])


if __name__ == "__main__":
    main()
