from dynavid_core.cli.app import progress_bar

from ..options import Config


def command(config: Config) -> None:
    """Encode the latents and prompts that a config trains on. Run it again to resume or update."""
    from tqdm import tqdm

    from ...config import read_config

    settings = read_config(config)

    from ...cache.run import cache

    with progress_bar("Clips") as progress:
        cache(settings, tqdm.write, progress)
