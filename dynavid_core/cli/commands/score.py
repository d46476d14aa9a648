"""`dynavid score`: how well videos followed a flow."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..app import progress_bar


def command(
    videos: Annotated[list[Path], Argument(metavar="VIDEO...", help="Several are ranked, best first.")],
    flow: Annotated[Path, Option(help="The flow file, folder or pattern that they should follow.")],
    flow_fps: Annotated[
        float,
        Option(min=0, help="Of a flow file that stores no rate. Default: the video's.", show_default=False),
    ] = 0,
    channels: Annotated[str, Option(help="Where the flow file keeps its axes, such as u,-v.")] = "",
    error_map: Annotated[
        Path | None, Option(help="Write a video of where and when the best one strays.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print an object; for several videos, a list.")] = False,
) -> None:
    """Say how well a video followed a flow, from 0 (not at all) to 1 (exactly)."""
    from json import dumps

    from ...flow.files import read_flow
    from ...flow.score import score_file
    from ...video import check_video_name, video_info, write_video
    from ..flow_output import check_spares

    if error_map:
        check_video_name(error_map)
        check_spares(error_map, videos)
    rates = [video_info(video).fps for video in videos]
    guide = read_flow(flow, fps=flow_fps or rates[0], channels=channels)
    ranking, best = [], None
    for video in videos:
        with progress_bar(video.name) as progress:
            result = score_file(video, guide, progress=progress)
        ranking.append(
            (result.score, f"{video}: {result.summarise()}", {"video": str(video)} | result.describe())
        )
        best = result if best is None or result.score > best.score else best
    _, lines, reports = zip(*sorted(ranking, key=lambda entry: -entry[0]), strict=True)
    if error_map and best:
        from ...flow.score_pictures import review

        write_video(error_map, review(best), best.fps)
    typer.echo(dumps(reports if len(reports) > 1 else reports[0]) if json else "\n".join(lines))
