"""Draw frames as the model sees them, beside the boxes or classes that it gives."""

import base64
from collections.abc import Sequence
from io import BytesIO

from PIL import Image, ImageDraw, ImageFont

from axsweep.records.preview import Answer, FramePreview, Picture
from axsweep.report.preview_table import Names

_GAP, _LINE, _CROP_CELL = 12, 18, 124
_PAPER, _INK = "#1e1e1e", "#f0f0f0"
_BOX_COLORS = ("#ffd43b", "#69db7c", "#4dabf7", "#ff8787", "#da77f2", "#3bc9db", "#ffa94d")
_MOST_LISTED = 10
_FONT = ImageFont.load_default(13)


def preview_png(frames: Sequence[FramePreview], names: Names) -> bytes:
    rows = [_frame_row(number, frame, names) for number, frame in enumerate(frames, 1)]
    page = Image.new("RGB", (max(row.width for row in rows), sum(row.height for row in rows) + _GAP), _PAPER)
    top = 0
    for row in rows:
        page.paste(row, (0, top))
        top += row.height
    page.save(file := BytesIO(), "PNG")
    return file.getvalue()


def _frame_row(number: int, preview: FramePreview, names: Names) -> Image.Image:
    """The model's input and the frame, with the crops under them."""
    crops = [(answer, _image(answer.crop)) for answer in preview.answers if answer.crop]
    seen_text = f"Model input: {preview.seen_text}" if preview.seen_text else "No device step"
    left = 2 * _GAP + max(preview.seen.width if preview.seen else 0, round(_FONT.getlength(seen_text)), 420)
    top = _GAP + _LINE
    bottom = top + max(preview.frame.height, preview.seen.height if preview.seen else 0)
    width = max(left + max(preview.frame.width, 420), _GAP + len(crops) * _CROP_CELL) + _GAP
    row = Image.new("RGB", (width, bottom + (_CROP_CELL + 3 * _LINE if crops else 0)), _PAPER)
    draw = ImageDraw.Draw(row)
    draw.text((_GAP, _GAP), seen_text, _INK, _FONT)
    if preview.seen:
        row.paste(_image(preview.seen), (_GAP, top))
    heading = f"Frame {number}, {preview.size[0]}x{preview.size[1]}"
    draw.text((left, _GAP), heading if preview.answers else f"{heading}: {preview.result_text}", _INK, _FONT)
    row.paste(_with_answers(preview, names), (left, top))
    for place, (answer, crop) in enumerate(crops):
        x, y = _GAP + place * _CROP_CELL, bottom + _GAP // 2
        row.paste(crop, (x, y))
        caption = f"{place + 1}: {names.of_crop(answer.crop_label) or ''}"[:18] + f"\n{_score(answer.crop_score)}"
        draw.text((x, y + _CROP_CELL - _GAP + 2), caption, _color(answer), _FONT)
    if crops:
        draw.text((_GAP, row.height - _LINE), f"First crop's input: {preview.crop_text}", _INK, _FONT)
    return row


def _with_answers(preview: FramePreview, names: Names) -> Image.Image:
    image, scale = _image(preview.frame), preview.frame.width / preview.size[0]
    draw = ImageDraw.Draw(image)
    for place, answer in reversed(list(enumerate(preview.answers))):  # so that the best lies on top
        text = f"{names.of(answer.label) or ''} {_score(answer.score)}".strip()
        if answer.box:
            (x1, x2), (y1, y2) = (sorted(edge * scale for edge in answer.box[axis::2]) for axis in (0, 1))
            draw.rectangle((x1, y1, x2, y2), outline=_color(answer), width=2)
            _tag(draw, (x1, max(y1 - _LINE, 0)), f"{place + 1}: {text}" if answer.crop else text, _color(answer))
        elif place < _MOST_LISTED:
            _tag(draw, (0, place * _LINE), text, _INK)
    return image


def _tag(draw: ImageDraw.ImageDraw, corner: tuple[float, float], text: str, color: str) -> None:
    x, y = corner
    draw.rectangle((x, y, x + _FONT.getlength(text) + 6, y + _LINE), color)
    draw.text((x + 3, y + 1), text, "black", _FONT)


def _color(answer: Answer) -> str:
    return _BOX_COLORS[(answer.label or 0) % len(_BOX_COLORS)]


def _score(score: float | None) -> str:
    return "" if score is None else f"{score:.2f}"


def _image(picture: Picture) -> Image.Image:
    return Image.frombytes("RGB", (picture.width, picture.height), base64.b64decode(picture.rgb))
