"""Decodes the clips that a run recorded."""

from pathlib import Path

import numpy as np
from imageio.v2 import get_reader


def decoded(folder):
    """The frames of each clip in order, as integers that can be subtracted."""
    clips = []
    for path in sorted(Path(folder).glob("*.mp4")):
        with get_reader(path) as reader:
            clips.append(np.stack([*reader.iter_data()]).astype(int))
    return clips


def shows_motion(clip):
    return clip[0].std() > 5 and np.abs(clip[-1] - clip[0]).max() > 40
