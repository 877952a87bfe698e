"""What differs between the PyAV releases that axsweep supports: 17.1, the last for Python 3.10, up to 19."""

import warnings
from fractions import Fraction
from typing import Any

import av
from av.filter import Graph
from av.sidedata.sidedata import Type
from av.video.frame import VideoFrame

_RELEASE = tuple(int(part) for part in av.__version__.split(".")[:2])
# For `av.open`. Before 19, a title that isn't UTF-8 is an error by default. 19 has neither the error nor the option.
LENIENT_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if _RELEASE < (19, 0) else {}
# Before 18.1, a frame's side data can't be read if it holds a kind that PyAV has no name for. FFmpeg's 31 is EXIF.
_UNNAMED_SIDE_DATA = sorted(set(range(32)) - {kind.value for kind in Type}) if _RELEASE < (18, 1) else []

# 19 warns of each option that a demuxer has no use for, and this one is only for the demuxer of images.
warnings.filterwarnings("ignore", "The demuxer did not use these options: {'pattern_type'")


def display_matrix(picture: VideoFrame) -> list[int] | None:
    """The nine numbers with which FFmpeg says how to turn and mirror the picture, if it has them."""
    readable = _without_unnamed_side_data(picture) if _UNNAMED_SIDE_DATA else picture
    matrix = readable.side_data.get("DISPLAYMATRIX")
    return None if matrix is None else list(memoryview(matrix).cast("i"))


def _without_unnamed_side_data(picture: VideoFrame) -> VideoFrame:
    graph = Graph()
    source = graph.add_buffer(width=picture.width, height=picture.height, format=picture.format, time_base=Fraction(1))
    deletions = [graph.add("sidedata", f"mode=delete:type={kind}") for kind in _UNNAMED_SIDE_DATA]
    graph.link_nodes(source, *deletions, graph.add("buffersink")).configure()
    graph.vpush(picture)
    return graph.vpull()
