"""What the kernels of users' code read at each call. The program's fields follow."""

import struct
from typing import NamedTuple


class Settings(NamedTuple):
    #: 0, or the address of a word that stops the call once it is set. `signals.py` needs it first.
    stop: int = 0
    #: 0, or an address at which a kernel that goes along leaves the arguments of a failed call.
    failure: int = 0
    #: For an index op: the slice-wide position of the array's position 0, and whether a kernel that
    #: goes across must keep each winner's elements, which only a merge needs.
    start: int = 0
    keeps_winners: int = 0
    #: For a scan: whether an unfilled carry holds an identity to start from.
    is_seeded: int = 0

    def packed(self) -> bytes:
        return struct.pack(f"{len(self)}q", *self)


#: The names under which kernels find these members of the `Interpreter`.
SYMBOLS = {name: f"nd4jops_{name}" for name in ("get_local", "params_key", "watch_key")}

#: How many strips of a block a scan runs at once.
STRIPS = 4
