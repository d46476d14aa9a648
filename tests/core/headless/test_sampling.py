from collections import Counter
from dataclasses import replace
from functools import partial

import pytest
import torch

from dynavid_core.headless.sampling import Conditions, paper_scheduler, sample_latent, seeded_noise
from dynavid_core.headless.transformer import ControlledTransformer, build_branch, build_transformer
from dynavid_core.model.schedule import SHORTCUTS, GuidanceMemory, Shortcuts
from support.random_models import TINY, tiny_header

SHAPE = (1, 48, 2, 2, 2)
TEXTS = seeded_noise((2, 1, TINY.text_tokens, TINY.text_width), 1)
CONDITIONS = Conditions(*TEXTS, cfg=5.0, control=seeded_noise(SHAPE, 2))


@pytest.fixture
def model():
    torch.manual_seed(0)
    return ControlledTransformer(
        build_transformer(tiny_header("video")), build_branch(tiny_header("flow_branch"))
    )


def passes(model, conditions, shift=5, steps=10, **shortcuts):
    """How often the base and the branch ran."""
    runs = Counter()
    for name, block in (("base", model.base.blocks[0]), ("branch", model.branch.vace_blocks[0])):
        block.register_forward_hook(lambda *_, name=name: runs.update([name]))
    sample_latent(model, torch.ones(SHAPE), conditions, paper_scheduler(shift, steps), Shortcuts(**shortcuts))
    return runs["base"], runs["branch"]


@pytest.mark.parametrize(
    ("shift", "cutoff", "steps"), [(15, 0.9, 32), (5, 0.6, 39), (5, 0.8, 28), (5, 0.9, 18)]
)
def test_the_branch_runs_for_the_papers_steps_and_no_more(model, shift, cutoff, steps):
    assert passes(model, replace(CONDITIONS, cfg=1, control_cutoff=cutoff), shift, 50) == (50, steps)


@pytest.mark.parametrize(
    ("shortcuts", "expected"),
    [
        ({}, (20, 20)),
        ({"branch_every": 2}, (20, 15)),
        ({"guidance_every": 4}, (13, 13)),
        ({"branch_every": 2, "guidance_every": 4}, (13, 8)),
    ],
)
def test_each_shortcut_saves_its_passes(model, shortcuts, expected):
    assert passes(model, CONDITIONS, **shortcuts) == expected


def test_reused_guidance_is_exact_where_the_two_passes_differ_by_a_constant():
    memory, gap = GuidanceMemory(Shortcuts(guidance_every=3), 20), seeded_noise(SHAPE, 3)
    for step, positive in enumerate(seeded_noise((7, *SHAPE), 4)):
        torch.testing.assert_close(
            memory.negative(step, positive, partial(positive.add, gap)), positive + gap
        )


def test_guidance_is_renewed_three_times_a_run_and_only_with_fresh_hints():
    fast = SHORTCUTS["fast"]
    for steps in range(5, 60):
        renewals = range(0, steps, fast.guidance_span(steps))
        assert len(renewals) >= 3
        assert all(step % fast.branch_every == 0 for step in renewals)


def test_strength_zero_does_no_branch_work(model):
    assert passes(model, replace(CONDITIONS, strength=0)) == (20, 0)


def test_a_start_image_is_kept_and_steers_the_rest(model):
    results = [
        sample_latent(
            model, torch.ones(SHAPE), replace(CONDITIONS, first_latent=first), paper_scheduler(5, 3)
        )
        for first in (torch.zeros(1, 48, 1, 2, 2), torch.ones(1, 48, 1, 2, 2))
    ]
    assert (results[0][:, :, 0] == 0).all()
    assert not results[0][:, :, 1].allclose(results[1][:, :, 1], atol=1e-3)
