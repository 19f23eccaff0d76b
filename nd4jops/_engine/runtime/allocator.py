"""The C functions of the allocator that `reuse.py` gives NumPy. Each takes the `Pool`'s address.

They are compiled, since NumPy frees arrays while an exception is pending and as Python exits, when
no Python callback is safe. All memory comes from NumPy's own allocator.
"""

from collections.abc import Callable

from nd4jops._engine.runtime.records import POOL_SLOTS, Pool
from nd4jops._engine.vectors import atomics
from nd4jops._engine.vectors.memory import call, record, routine

_pool_at = record(Pool._fields)
_IS_OPEN, _KEPT, _MADE = (8 * Pool._fields.index(one) for one in ("is_open", "kept_bytes", "made"))
_FIRST_SLOT = 8 * len(Pool._fields)

# These two words lie just before a block: how far it is into NumPy's memory, and its bytes.
_label_at, _LABEL_BYTES = record(("offset", "size")), 16
# NumPy's large arrays all start at one place in a page, and arrays that go in step from there can
# keep evicting each other from the cache. So blocks start by turns a few steps short of a page:
# behind the inputs, where the CPU takes no load for the store before it, and aligned, as JAX needs.
_PAGE, _STEP, _PLACES = 4096, 256, 7
_SPARE_BYTES = 2 * _PAGE


@routine
def _block_in(at: int, memory: int, size: int) -> int:
    if not memory:
        return 0
    lag = _STEP * (1 + atomics.add(at + _MADE, 1) % _PLACES)
    block = ((memory + _SPARE_BYTES) & -_PAGE) - lag
    label = _label_at(block - _LABEL_BYTES)
    label.offset, label.size = block - memory, size
    return block


@routine
def _release(at: int, block: int) -> None:
    pool, label = _pool_at(at), _label_at(block - _LABEL_BYTES)
    call(pool.free, (pool.context, block - label.offset, label.size + _SPARE_BYTES))


@routine
def _take(at: int, slot: int) -> int:
    block = atomics.swap(at + _FIRST_SLOT + 8 * slot, 0)
    if block:
        atomics.add(at + _KEPT, -_label_at(block - _LABEL_BYTES).size)
    return block


@routine
def _empty(at: int) -> None:
    for slot in range(POOL_SLOTS):
        block = _take(at, slot)
        if block:
            _release(at, block)


@routine
def _keep(at: int, block: int) -> None:
    size = _label_at(block - _LABEL_BYTES).size
    if atomics.add(at + _KEPT, size) + size <= _pool_at(at).most_bytes:
        for slot in range(POOL_SLOTS):
            if not atomics.claim(at + _FIRST_SLOT + 8 * slot, block):
                # Asked only now, so that a pool which closes meanwhile is not left holding it.
                if not atomics.read(at + _IS_OPEN):
                    _empty(at)
                return
    atomics.add(at + _KEPT, -size)
    _release(at, block)


def malloc() -> Callable[..., int]:
    def run(at: int, size: int) -> int:
        for slot in range(POOL_SLOTS):
            block = _take(at, slot)
            if block:
                if size <= _label_at(block - _LABEL_BYTES).size <= size + size // 8:
                    return block
                _keep(at, block)
        pool = _pool_at(at)
        memory = call(pool.malloc, (pool.context, size + _SPARE_BYTES))
        if not memory:
            _empty(at)
            memory = call(pool.malloc, (pool.context, size + _SPARE_BYTES))
        return _block_in(at, memory, size)

    return run


def calloc() -> Callable[..., int]:
    def run(at: int, count: int, each: int) -> int:
        pool, size = _pool_at(at), count * each
        return _block_in(at, call(pool.calloc, (pool.context, size + _SPARE_BYTES, 1)), size)

    return run


def realloc() -> Callable[..., int]:
    def run(at: int, block: int, size: int) -> int:
        pool, offset = _pool_at(at), _label_at(block - _LABEL_BYTES).offset
        memory = call(pool.realloc, (pool.context, block - offset, size + _SPARE_BYTES))
        if not memory:
            return 0
        _label_at(memory + offset - _LABEL_BYTES).size = size
        return memory + offset

    return run


def free() -> Callable[..., int]:
    def run(at: int, block: int, size: int) -> int:
        if block:
            _keep(at, block)
        return 0

    return run


def close() -> Callable[..., int]:
    def run(at: int) -> int:
        atomics.swap(at + _IS_OPEN, 0)
        _empty(at)
        return 0

    return run
