import tracemalloc


def peak_memory(call):
    """The most bytes that a call holds, result included. It runs once before, to compile."""
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
