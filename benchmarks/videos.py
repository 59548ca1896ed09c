"""Time us and deface on clips, side by side: `python -m benchmarks.videos CLIP...`."""

import shutil
import tempfile
from pathlib import Path

import av
import click

from benchmarks.processes import install_deface, run_deface, run_ours


def _looped(clip: Path, times: int, folder: Path) -> Path:
    """A folder with the clip played so many times over."""
    folder.mkdir()
    with av.open(folder / clip.name, "w") as target:
        for turn in range(times):
            with av.open(clip) as source:
                stream = source.streams.video[0]
                copy = target.streams.video[0] if turn else target.add_stream_from_template(stream)
                shift = turn * ((stream.duration or 0) + round(1 / (stream.time_base or 1)))
                for packet in source.demux(stream):
                    if packet.pts is not None and packet.dts is not None:
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                        target.mux(packet)
    return folder


@click.command(context_settings={"show_default": True})
@click.argument("clips", type=click.Path(exists=True, dir_okay=False, path_type=Path), nargs=-1)
@click.option(
    "--deface", "environment", type=click.Path(path_type=Path), default="build/deface", help="Its environment."
)
@click.option("--loop", type=click.Path(exists=True, path_type=Path), help="Also run this MP4, and it ten times over.")
def main(clips: tuple[Path, ...], environment: Path, loop: Path | None) -> None:
    """Print each tool's time and peak memory as a whole process, and our throughput as a multiple of deface's."""
    with tempfile.TemporaryDirectory() as work:
        for number, clip in enumerate(clips):
            (folder := Path(work, str(number))).mkdir()
            shutil.copy(clip, folder)
            peer = run_deface(install_deface(environment.absolute()), folder)
            ours = [run_ours(way, folder) for way in ("command", "anonymize_folder")]
            cells = [f"{cost}, {peer.seconds / cost.seconds:.2f}x" for cost in ours]
            click.echo(f"| {clip.name} | {peer} | {' | '.join(cells)} |")
        if loop:
            once, often = (run_ours("command", _looped(loop, times, Path(work, f"x{times}"))) for times in (1, 10))
            click.echo(
                f"{loop.name}: {once}. Ten times over: {often}, {often.megabytes / once.megabytes:.2f} the memory."
            )


if __name__ == "__main__":
    main()
