"""The settings of the live pass: their short spellings, and the faults that they show by themselves."""

from dataclasses import replace
from typing import Any, cast

from axsweep.backends import EngineBackend
from axsweep.config.keys import Config
from axsweep.errors import Faults
from axsweep.records.point import Rate, split_rate
from axsweep.records.typed import build


def with_cameras(config: Config, faults: list[str]) -> Config:
    """`clip.mp4@25` is `video.rate=25`, and a rate alone is one camera. Adds what is wrong to `faults`.

    A back end that plays the video itself gets the path as it was typed, which is also what its series rest on.
    """
    video = config.video
    if isinstance(config.backend, EngineBackend):
        path, rate = (video.path, None) if video.is_live else split_rate(video.path)
        if rate is not None:
            if video.rate not in (None, rate):
                faults.append(f"video.rate={video.rate:g} and the @{rate:g} after the video disagree; give only one")
            try:
                video = replace(video, path=path, rate=build(cast(Any, Rate), rate, "the rate after the video's @"))
            except Faults as error:
                faults += error.faults
                video = replace(video, path=path)
        config = replace(config, video=video, cameras=config.cameras or (1 if video.rate else None))
    else:
        given = {"cameras": config.cameras, "video.rate": video.rate, "video.decode_threads": video.decode_threads}
        if keys := [key for key, value in given.items() if value]:
            paces = config.backend.paced_video("clip.mp4@25")[1]
            advice = "; it can pace one file, as in video=clip.mp4@25" if paces else ""
            faults.append(
                f"backend={config.backend.kind} plays the video itself, and takes no {' or '.join(keys)}{advice}"
            )
    if config.budget.live_only and not config.cameras:
        faults.append("budget.live_only=true would measure nothing; add cameras=N")
    return config
