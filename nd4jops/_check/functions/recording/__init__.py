"""One side's answers in a file, which stands in for that side once it is gone.

docs/recordings.md describes the format. A recording may be all that is left of a system, so it
only ever grows.
"""

import json
import os
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nd4jops._check.functions import arguments
from nd4jops._check.functions.arguments import Call
from nd4jops._check.functions.layers import Layers
from nd4jops._check.functions.pair import Declined, Kept, Pair
from nd4jops._check.functions.recording import file
from nd4jops._check.functions.recording.values import Decoder, Encoder
from nd4jops._check.functions.subjects import Subject
from nd4jops._check.trial.loop import Progress, crashed
from nd4jops._check.trial.report import Failure
from nd4jops._errors import InvalidValueError, Nd4jOpsError


def names_a_recording(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and Path(value).suffix.lower() == ".npz"


class Recording:
    def __init__(self, path: Path, name: str, layers: Layers | None) -> None:
        self.path, self.name, self.layers = path, name, layers
        #: The calls that the file holds, in their order.
        self.kept: dict[Call, Kept] = {}
        self._stamp = file.stamp(path)
        self._encoder = Encoder(path)
        #: What `save` writes.
        self._entries: list[dict[str, Any]] = []

    @classmethod
    def read(cls, path: Path) -> "Recording":
        recording = cls(path, "", None)
        index, data = file.read(path)
        try:
            recording._fill(index, Decoder(path, data))
        except Nd4jOpsError:
            raise
        except Exception as error:  # JSON of the wrong form fails in many ways.
            raise file.damaged(path, f"{type(error).__name__}: {error}") from error
        return recording

    @classmethod
    def for_side(cls, path: Path, side: Subject) -> "Recording":
        """The one that is there already, or else an empty one."""
        if path.exists():
            return cls.read(path)
        if not path.parent.is_dir():
            raise InvalidValueError(f"there is no folder {path.parent} for {path.name}. Make it.")
        return cls(path, side.name, side.layers)

    def _fill(self, index: dict[str, Any], decoder: Decoder) -> None:
        self.name, cases = str(index["against"]), 0
        if (network := index["network"]) is not None:
            self.layers = Layers(**{key: [*map(str, names)] for key, names in network.items()})
        for entry in index["calls"]:
            cases += entry["is_case"]
            given = [decoder.decode(one) for one in entry["arguments"]]
            call = arguments.as_given(given, cases if entry["is_case"] else None)
            if "raised" in entry:
                self.kept[call] = Kept(Failure(str(entry["raised"])))
                continue
            answer = decoder.decode(entry["answer"])
            if not _is_plain(answer) or (self.layers and {*answer} != {*self.layers.names}):
                raise ValueError("an answer is not made of arrays")
            self.kept[call] = Kept(answer, decoder.decode(entry["spread"]))
        if not self.kept:
            raise ValueError("it holds no call")

    def look_up(self, calls: Sequence[Call]) -> dict[Call, Kept]:
        known, found = self._by_arguments(), {}
        for call in calls:
            if not (answers := known[json.dumps(self._encoder.encode(call.arguments))]):
                what = "this input" if call.number is None else f"case {call.number}"
                raise InvalidValueError(
                    f"{self.path} has no answer for {what}. Record it, or leave the input out to "
                    f"replay all that was recorded.\n{call.describe()}"
                )
            found[call] = answers.popleft() if len(answers) > 1 else answers[0]
        return found

    def _by_arguments(self) -> dict[str, deque[Kept]]:
        """A side with a state may have given one input several answers."""
        known: dict[str, deque[Kept]] = defaultdict(deque)
        for call, kept in self.kept.items():
            known[json.dumps(self._encoder.encode(call.arguments))].append(kept)
        return known

    def extend(self, pair: Pair, calls: Iterable[Call], progress: Progress) -> dict[Call, Kept]:
        """The answers to these calls, of which their side is asked for those that are new."""
        known, found, new = self._by_arguments(), {}, {}
        self._entries = [self._asked(call) | self._told(kept) for call, kept in self.kept.items()]
        for call in calls:
            asked = self._asked(call)
            if answers := known[json.dumps(asked["arguments"])]:
                found[call] = answers.popleft()
                continue
            progress()
            found[call] = kept = Kept(pair.whole_answer(call))
            if crashed(kept.answer):
                break
            if not isinstance(kept.answer, Declined):
                new[call] = asked | self._told(kept)
        # Only now, so that a side with a state has met the calls as a replay's will.
        for call, entry in new.items():
            if "raised" not in entry:
                answer = found[call].answer
                found[call] = Kept(answer, pair.measure_spread(call, answer))
                entry["spread"] = self._encode(found[call].spread)
        self._entries += new.values()
        return found

    def _asked(self, call: Call) -> dict[str, Any]:
        return {"is_case": call.number is not None, "arguments": self._encode(call.arguments)}

    def _told(self, kept: Kept) -> dict[str, Any]:
        if isinstance(kept.answer, Failure):
            return {"raised": kept.answer.message}
        return {"answer": self._encode(kept.answer), "spread": self._encode(kept.spread)}

    def _encode(self, value: Any) -> Any:
        encoded = self._encoder.encode(value)
        file.require_room(self.path, len(self._encoder.data))
        return encoded

    def save(self) -> str:
        """Write what `extend` added, and say what the file holds."""
        count, added = len(self._entries), len(self._entries) - len(self.kept)
        if all("raised" in entry for entry in self._entries):
            return f"Nothing was recorded, since {self.name} gave no answer."
        if added:
            if changed := self._encoder.changed_path():
                raise InvalidValueError(
                    f"{changed} changed during the check, so no replay could use it. Have each "
                    "side work on a copy, and return what it wrote."
                )
            layers = self.layers
            network = layers and {k: getattr(layers, k) for k in ("inputs", "layers", "outputs")}
            index = {"against": self.name, "network": network, "calls": self._entries}
            file.write(self.path, index, self._encoder.data, self._stamp)
        return f"Calls recorded in {self.path}: {count}, of which {added} are new."


class Replay(Subject):
    """The side that was recorded. A `Pair` has its answers, and never calls it."""

    is_live = False

    def __init__(self, recording: Recording) -> None:
        super().__init__(recording, "against")
        self.layers = recording.layers

    @property
    def name(self) -> str:
        return str(self.function.path.name)


def _is_plain(answer: Any) -> bool:
    if isinstance(answer, dict | tuple):
        return all(map(_is_plain, answer.values() if isinstance(answer, dict) else answer))
    return answer is None or (isinstance(answer, np.ndarray) and answer.dtype != object)
