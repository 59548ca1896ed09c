import subprocess
import sys

import torch
from portraits import TEACHER

from train_gan.plan import Plan, Run
from train_gan.prepare import Data, prepare
from train_gan.recipes import DEFAULT

_COMMAND = """
import sys, torch
from train_gan import cli, course, team

def train(self, kind, lesson, minutes, train=course.Course.train):
    figures = train(self, kind, lesson, minutes)
    seen = {"weights": lesson.generator.state_dict(), "steps": figures["steps"], "batch": lesson.draw()[1].chips}
    torch.save(seen, self.run.folder / f"{team.rank()}.pt")
    return figures

course.Course.train = train
cli.main()
"""


def test_two_processes_draw_different_batches_and_end_with_the_same_weights(data):
    run, script = Run(data / "run"), data / "command.py"
    prepare(run, Plan.share_out([], 1, 0, DEFAULT), Data(celeba=data / "celeba", teacher=TEACHER), 60)
    script.write_text(_COMMAND)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    options = ["--celeba", data / "celeba", "--out", run.folder, "--minutes", "0.05", "--device", "cpu"]
    subprocess.run([*torchrun, "--nproc-per-node=2", script, *options], check=True, timeout=600)
    first, second = (torch.load(run.folder / f"{rank}.pt") for rank in (0, 1))
    assert first["steps"] == second["steps"]
    assert len(first["batch"]) == 4
    assert not first["batch"].equal(second["batch"])
    assert first["weights"]["leave.weight"].any()
    assert all(tensor.equal(second["weights"][name]) for name, tensor in first["weights"].items())
    assert (run.folder / "generator.safetensors").exists()
