"""A ported module, run from its text."""

import hashlib
import linecache
import types
from typing import Any


def run_module(source: str, **predefined: Any) -> types.ModuleType:
    name = f"_nd4jops_port_{hashlib.sha256(source.encode()).hexdigest()[:12]}"
    filename = f"<port {name[-12:]}>"
    # The compiler and tracebacks look source up by file name.
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    module = types.ModuleType(name)
    vars(module).update(predefined)
    exec(compile(source, filename, "exec"), vars(module))
    return module
