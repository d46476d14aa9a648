"""`dynavid-train reproduce`: the paper's findings in miniature, and mini's own targets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from dynavid_core.cli.app import progress_bar
from dynavid_core.mini import WEIGHTS_FOLDER

if TYPE_CHECKING:
    from ...evaluation.finding import Finding
    from ...evaluation.short_runs import ShortRuns

command = typer.Typer(
    help="Measure one finding, with 95% intervals over its test clips.", rich_markup_mode=None
)

OUTPUT = Path("out/findings")
Output = Annotated[Path, Option("--output", "-o", help="The folder for the table, as Markdown and JSON.")]
Page = Annotated[
    Path | None,
    Option(
        exists=True, dir_okay=False, help="Also replace the table in this page, such as docs/findings.md."
    ),
]
Model = Annotated[Path, Option(show_default=False, help="A folder from `dynavid-train mini`. Default: mini.")]
Clips = Annotated[int, Option(min=2, max=100_000, help="How many test clips.")]
Flows = Annotated[Path | None, Option(help="A folder of flow files or videos. Default: held-out shots.")]
Mocap = Annotated[Path | None, Option(help="A folder of BVH captures, for a further test of stage 2.")]
Work = Annotated[
    Path, Argument(help="The work folder of `dynavid-train mini`. Runs are kept in it, and resume.")
]
Share = Annotated[float, Option(min=0.001, max=100, help="Scales all the training: 0.02 is a trial.")]
Compile = Annotated[bool, Option(help="Twice as fast, and needs a C++ compiler.")]


def report(finding: "Finding", output: Path, page: Path | None) -> None:
    typer.echo(finding.markdown)
    finding.save(output)
    if page:
        finding.put_in(page)


@command.command()
def motion(
    model: Model = WEIGHTS_FOLDER,
    clips: Clips = 96,
    mocap: Mocap = None,
    output: Output = OUTPUT,
    page: Page = None,
) -> None:
    """Both stages' motion error, against no control, the wrong control and a frozen clip."""
    from dynavid_core.headless.pipeline import Pipeline

    from ...evaluation.findings.control import motion_finding
    from ...evaluation.held_out import held_out_shots, mocap_shots

    captures = mocap_shots(mocap, clips) if mocap else []
    with progress_bar("motion") as progress:
        report(motion_finding(Pipeline(model), held_out_shots(clips), captures, progress), output, page)


@command.command()
def noise(
    model: Model = WEIGHTS_FOLDER, clips: Clips = 16, output: Output = OUTPUT, page: Page = None
) -> None:
    """Stage 2 under flow noise at 25, 20, 15, 10 and 5 dB."""
    from dynavid_core.headless.pipeline import Pipeline

    from ...evaluation.findings.control import noise_finding
    from ...evaluation.held_out import held_out_shots

    with progress_bar("noise") as progress:
        report(noise_finding(Pipeline(model), held_out_shots(clips), progress), output, page)


@command.command()
def recognition(
    model: Model = WEIGHTS_FOLDER,
    clips: Clips = 48,
    share: Share = 1.0,
    output: Output = OUTPUT,
    page: Page = None,
) -> None:
    """How often the prompted colour and action are recognised, with a contact sheet of every seed."""
    from dynavid_core.headless.model_folder import motion_stage
    from dynavid_core.headless.pipeline import Pipeline

    from ...evaluation.recognition import recognition_finding, standard_recogniser

    motion_stage(model, with_camera=True)
    sheet = _sheet("recognition", output, page)
    with progress_bar("recognition") as progress:
        finding = recognition_finding(Pipeline(model), clips, sheet, standard_recogniser(share), progress)
    report(finding, output, page)


@command.command()
def codes(
    vae: Annotated[
        str, Option(help="mini, or the folder or hub id of any VAE in diffusers' layout.")
    ] = "mini",
    flows: Flows = None,
    clips: Clips = 48,
    frames: Annotated[int, Option(min=2, help="Of each clip. A video VAE takes 4n+1.")] = 17,
    scale: Annotated[float, Option(min=0, help="In pixels per frame. 0 is the clips' 99th percentile.")] = 0,
    name: Annotated[str, Option(help="The table's name, to keep several VAEs apart.")] = "codes",
    output: Output = OUTPUT,
    page: Page = None,
) -> None:
    """The square-root, wide and linear colour codes' round trip through a VAE."""
    from ...evaluation.any_vae import AnyVae
    from ...evaluation.findings.codes import codes_finding
    from ...evaluation.findings.flows import FlowSet

    with progress_bar("codes") as progress:
        report(codes_finding(AnyVae(vae), FlowSet(clips, flows), frames, scale, name, progress), output, page)


@command.command()
def scale(flows: Flows = None, clips: Clips = 1000, output: Output = OUTPUT, page: Page = None) -> None:
    """How the colour code's scale factor varies with the number of clips that it is taken from."""
    from ...evaluation.findings.flows import FlowSet
    from ...evaluation.findings.scale import scale_finding

    with progress_bar("scale") as progress:
        report(scale_finding(FlowSet(clips, flows), progress), output, page)


@command.command()
def rotation(clips: Clips = 7, output: Output = OUTPUT, page: Page = None) -> None:
    """How well camera rotation is recovered from rendered videos, which is what mRotErr rests on."""
    from ...evaluation.findings.rotation import rotation_finding

    with progress_bar("rotation") as progress:
        report(rotation_finding(clips, progress), output, page)


@command.command()
def mini(
    model: Model = WEIGHTS_FOLDER, mocap: Mocap = None, output: Output = OUTPUT, page: Page = None
) -> None:
    """Everything that changes with mini's weights: motion, recognition, noise and codes."""
    motion(model, mocap=mocap, output=output, page=page)
    recognition(model, output=output, page=page)
    noise(model, output=output, page=page)
    codes(str(model), output=output, page=page)


@command.command()
def mixing(
    work: Work,
    clips: Clips = 24,
    share: Share = 1.0,
    compile: Compile = True,
    output: Output = OUTPUT,
    page: Page = None,
) -> None:
    """Train stage 1 with and without synthetic motion, and with and without batch mixing."""
    from ...evaluation.findings.ablations import camera_mixing_finding, text_mixing_finding

    for measure in (text_mixing_finding, camera_mixing_finding):
        report(measure(_runs(work, share, compile), clips), output, page)


@command.command()
def branch(
    work: Work,
    clips: Clips = 24,
    share: Share = 1.0,
    compile: Compile = True,
    output: Output = OUTPUT,
    page: Page = None,
) -> None:
    """Train camera branches from our start and the authors', with a trained and a frozen encoder."""
    from ...evaluation.findings.ablations import branch_finding

    report(branch_finding(_runs(work, share, compile), clips), output, page)


@command.command()
def rendered_video(
    work: Work,
    model: Model = WEIGHTS_FOLDER,
    clips: Clips = 32,
    share: Share = 1.0,
    compile: Compile = True,
    output: Output = OUTPUT,
    page: Page = None,
) -> None:
    """Fine-tune the video model on rendered video, and compare it with two stages on rendered flow."""
    from dynavid_core.headless.model_folder import video_stage
    from dynavid_core.headless.pipeline import Pipeline

    from ...evaluation.findings.rendered_video import rendered_video_finding
    from ...evaluation.recognition import standard_recogniser

    video_stage(model)
    runs, sheet = _runs(work, share, compile), _sheet("rendered-video", output, page)
    report(
        rendered_video_finding(runs, Pipeline(model), clips, sheet, standard_recogniser(share)), output, page
    )


def _runs(work: Path, share: float, compile: bool) -> "ShortRuns":
    from ...evaluation.short_runs import ShortRuns
    from ...mini.recipe import Recipe

    return ShortRuns(Recipe(work, share, compile))


def _sheet(name: str, output: Path, page: Path | None) -> Path:
    return (page.parent / "images" if page else output) / f"{name}.jpg"
