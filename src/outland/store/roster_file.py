"""items.npz: the name and the key of each item of a run's target."""

from pathlib import Path

import numpy as np

from outland.data.arrays import open_arrays
from outland.data.identity import Roster
from outland.errors import InputError


def write_roster(path: Path, roster: Roster) -> None:
    # One run of bytes, since an array of strings gives every name the room of the longest.
    names = "" if isinstance(roster.names, range) else "\0".join(roster.names)
    encoded = np.frombuffer(names.encode(errors="surrogatepass"), np.uint8)
    np.savez(path, keys=roster.keys, names=encoded)


def read_roster(path: Path) -> Roster:
    arrays = open_arrays(path, ("keys", "names")) if path.is_file() else {}
    if len(arrays) < 2:
        raise InputError(f"{path} is missing or damaged; give a whole run folder.")
    keys, names = np.array(arrays["keys"]), arrays["names"].tobytes().decode(errors="surrogatepass")
    return Roster(names.split("\0") if names else range(len(keys)), keys)
