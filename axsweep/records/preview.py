"""What a worker saw on one frame, for `preview`."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Picture:
    width: int
    height: int
    rgb: str  # its bytes, in base64


@dataclass(frozen=True)
class Answer:
    """A detection, or one of the best classes."""

    label: int | None
    score: float | None
    box: list[float] | None = None  # x1, y1, x2, y2 in the frame's pixels
    crop: Picture | None = None  # as the model in `for_each` sees it
    crop_label: int | None = None
    crop_score: float | None = None


@dataclass(frozen=True)
class FramePreview:
    size: list[int]  # the frame's own width and height
    frame: Picture
    seen: Picture | None  # the first model's input, if that is an image
    seen_text: str
    result_text: str
    answers: list[Answer] = field(default_factory=list)
    crop_text: str = ""  # describes the first crop, as the model in `for_each` gets it
