"""One graph in ONNX Runtime."""

import ctypes
import os
import re
import weakref

import numpy as np
import onnxruntime

from nd4jops._dtypes import Array
from nd4jops._engine.runtime.threads import thread_count
from nd4jops._errors import InvalidValueError
from nd4jops._models.onnx.messages import protos
from nd4jops._models.runner import Feeds

_FATAL_ONLY = 4


class Session:
    def __init__(self, model: protos.ModelProto) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count(None)
        options.log_severity_level = _FATAL_ONLY
        # Otherwise its threads would hold their cores long after a call.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(
                model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors have no common class.
            raise InvalidValueError(
                f"the network's layers do not fit together ({_cause(error)}). If DL4J runs it, "
                "load it with jvm.connect().load_model."
            ) from None
        self.inputs = [one.name for one in model.graph.input]
        self._outputs = [one.name for one in model.graph.output]
        #: Whether this process is a fork of the one that has its threads.
        self.is_inherited = False
        _sessions.add(self)

    def run(self, feeds: Feeds) -> list[Array]:
        try:
            results: list[Array] = self._session.run(self._outputs, feeds)
        except Exception as error:
            given = " and ".join(f"{name!r} of shape {x.shape}" for name, x in feeds.items())
            raise InvalidValueError(
                f"the network cannot take {given} ({_cause(error)}). Pass what it was trained on."
            ) from None
        return results

    def first_states(self, feeds: Feeds) -> dict[str, Array]:
        """Zeros, for the inputs of a stream that follow the feeds."""
        batch = len(next(iter(feeds.values())))
        return {
            one.name: np.zeros((batch, one.shape[1]), "f8" if "double" in one.type else "f4")
            for one in self._session.get_inputs()[len(feeds) :]
        }


def _cause(error: Exception) -> str:
    """ONNX Runtime's message, without the places in its own source."""
    text = " ".join(str(error).split())
    node = re.search(r"Name:'(.*?)' Status|Node \((.*?)\) Op", text)
    cause = re.split(r" was false\. |Error\] |Status Message: ", text)[-1][:300].rstrip(". ")
    return f"at {node[1] or node[2]}: {cause}" if node else cause


_sessions: weakref.WeakSet[Session] = weakref.WeakSet()


def _abandon_sessions() -> None:
    """Freeing one would wait for ever for its threads, which a fork does not have."""
    for session in _sessions:
        session.is_inherited = True
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_sessions)
