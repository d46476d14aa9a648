"""`dynavid-train reproduce`: the paper's findings in miniature, and mini's own targets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from dynavid_core.cli.app import progress_bar
from dynavid_core.mini import WEIGHTS_FOLDER

if TYPE_CHECKING:
    from ...evaluation.finding import Finding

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


def report(finding: "Finding", output: Path, page: Path | None) -> None:
    typer.echo(finding.markdown)
    finding.save(output)
    if page:
        finding.put_in(page)


@command.command()
def motion(
    model: Model = WEIGHTS_FOLDER,
    clips: Clips = 24,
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
    effort: Annotated[
        float, Option(min=0.02, max=100, help="Scales the classifier's data and training.")
    ] = 1.0,
    output: Output = OUTPUT,
    page: Page = None,
) -> None:
    """How often the prompted colour and action are recognised, with a contact sheet of every seed."""
    from dynavid_core.headless.model_folder import motion_stage
    from dynavid_core.headless.pipeline import Pipeline

    from ...evaluation.recognition import (
        STEPS,
        TRAINING_SHOTS,
        recognition_finding,
        train_recogniser,
        true_renders,
    )

    motion_stage(model, with_camera=True)
    sheet = page.parent / "images" / "recognition.jpg" if page else output / "recognition.jpg"
    with progress_bar("recognition") as progress:
        examples = true_renders(0, round(TRAINING_SHOTS * effort))
        recogniser = train_recogniser(examples, round(STEPS * effort), progress)
        report(recognition_finding(Pipeline(model), clips, sheet, recogniser, progress), output, page)
    typer.echo(f"The contact sheet is {sheet}.", err=True)


@command.command()
def codes(
    vae: Annotated[
        str, Option(help="mini, or the folder or hub id of any VAE in diffusers' layout.")
    ] = "mini",
    flows: Flows = None,
    clips: Clips = 48,
    frames: Annotated[int, Option(min=5, help="Of each clip: 4n+1.")] = 17,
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
