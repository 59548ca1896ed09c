"""Faults, reruns, and jobs that are split over machines."""

import errno
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from distributed import LocalCluster
from folders import contents, files_in, fill, many
from hypothesis import given
from hypothesis import strategies as st

from anonymize import SetupError, Status, anonymize_folder
from anonymize.key import Key
from anonymize.layouts.base import Layout
from anonymize.record import Entry, Record, fingerprint_of, open_record


@pytest.fixture
def job(tmp_path, options):
    """RAW, and what an unbroken run on one machine makes of it."""
    raw = many(tmp_path / "raw", 60)
    anonymize_folder(raw, tmp_path / "unbroken", replace(options, layout="people"))
    return raw, contents(tmp_path / "unbroken")


def test_a_run_that_is_killed_again_and_again_ends_like_an_unbroken_one(job, out, options):
    (raw, expected), chance = job, random.Random(0)
    command = [
        sys.executable,
        "-c",
        "from anonymize.cli import main; main()",
        raw,
        out,
        "--key",
        options.key,
        "--layout=people",
    ]
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        before = len(files_in(out))
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            while len(files_in(out)) == before and run.poll() is None:
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.01))
            run.send_signal(stop)
        assert contents(out).items() <= expected.items()
    done = len(files_in(out))
    assert anonymize_folder(raw, out, replace(options, layout="people")).reused == done
    assert contents(out) == expected
    assert {path.name for path in (out / ".anonymize").iterdir()} <= {"lock", "record.jsonl"}


def test_shards_at_once_give_one_machine_s_files_and_one_record(job, out, options):
    raw, expected = job
    with ThreadPoolExecutor(3) as pool:
        parts = pool.map(
            lambda n: anonymize_folder(raw, out, replace(options, layout="people", shard=(n, 3))), (1, 2, 3)
        )
    assert sum(part.delivered for part in parts) == 60
    assert contents(out) == expected
    assert len((out / ".anonymize" / "record.jsonl").read_text().splitlines()) == 61


def test_the_last_shard_completes_the_labels(raw, out, options):
    fill(raw, {"labels.csv": "path\na.jpg\nsub folder/ж 顔.PNG\n"})
    for number in (3, 1, 2):
        assert anonymize_folder(raw, out, replace(options, labels=raw / "labels.csv", shard=(number, 3))).complete
    assert (out / "labels.csv").read_bytes() == (raw / "labels.csv").read_bytes()


@pytest.mark.parametrize("other", [(1, 1), (1, 2), (2, 3)])
def test_shards_that_overlap_cannot_run_at_once(out, key, other):
    with open_record(out, key, (1, 2)), pytest.raises(SetupError, match="Another run"), open_record(out, key, other):
        pass


def test_a_cluster_that_loses_a_worker_gives_one_machine_s_files(job, out, options):
    raw, expected = job
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit=0)
    with cluster, ThreadPoolExecutor(1) as pool:
        run = pool.submit(
            anonymize_folder, raw, out, replace(options, layout="people", cluster=cluster.scheduler_address)
        )
        while not (files_in(out) or run.done()):
            time.sleep(0.005)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert run.result().complete
    assert contents(out) == expected


def test_a_full_disk_stops_the_run_and_leaves_nothing_partial(raw, out, options, monkeypatch):
    def full(path, data):
        with path.open("wb") as file:
            file.write(data[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        with pytest.raises(SetupError, match="is full"):
            anonymize_folder(raw, out, options)
    assert not files_in(out)
    assert anonymize_folder(raw, out, options).delivered == 2


@pytest.mark.parametrize("rename", [False, True])
def test_prune_removes_our_orphans_and_nothing_else(raw, out, options, rename):
    options = replace(options, rename=rename)
    anonymize_folder(raw, out, options)
    before = contents(fill(out, {"mine.txt": "x"}))
    shutil.rmtree(raw / "sub folder")
    assert not anonymize_folder(raw, out, options).complete
    (planned,) = anonymize_folder(raw, out, replace(options, prune=True, dry_run=True)).with_status(Status.PLANNED)
    assert contents(out) == before
    assert anonymize_folder(raw, out, replace(options, prune=True)).complete
    assert files_in(out) == before.keys() - {planned.path}
    assert not (out / planned.path).parent.exists()
    (raw / "a.jpg").unlink()
    with pytest.raises(SetupError, match="would empty OUT"):
        anonymize_folder(raw, out, replace(options, prune=True))


@pytest.mark.parametrize("rename", [False, True])
def test_prune_spares_only_what_is_behind_a_broken_link(raw, out, options, tmp_path, rename):
    options = replace(options, rename=rename)
    shutil.copy(raw / "a.jpg", raw / "b.jpg")
    (raw / "sub folder").rename(tmp_path / "disk")
    (raw / "sub folder").symlink_to(tmp_path / "disk")
    anonymize_folder(raw, out, options)
    (tmp_path / "disk").rename(tmp_path / "unmounted")
    (raw / "b.jpg").unlink()
    anonymize_folder(raw, out, replace(options, prune=True))
    assert len(files_in(out)) == 2


def test_a_dry_run_writes_nothing(raw, out, options, tmp_path):
    before = set(tmp_path.rglob("*"))
    summary = anonymize_folder(raw, out, replace(options, dry_run=True, rename=True, key=tmp_path / "new.key"))
    assert (len(summary.with_status(Status.PLANNED)), set(tmp_path.rglob("*"))) == (2, before)


_NAME = st.text(st.characters(exclude_characters="/\0", exclude_categories=["Cs"]), min_size=1, max_size=12)


@given(st.lists(st.lists(_NAME, min_size=1, max_size=3).map("/".join), unique=True, max_size=8))
def test_keyed_paths_are_distinct_and_keep_their_depth(paths):
    renamed = [Layout(Path(), paths).renamed(path, Key(bytes(32)).disguise) for path in paths]
    assert len(set(renamed)) == len(paths)
    for path, name in zip(paths, renamed, strict=True):
        assert [part[:15].isdecimal() for part in name.split("/")] == [True] * len(path.split("/"))


@given(st.lists(st.tuples(_NAME.map("{}.jpg".format), st.booleans()), max_size=8), st.integers(0, 2000))
def test_a_journal_that_is_cut_anywhere_reads_as_an_earlier_state(tmp_path_factory, steps, cut):
    out, key, states, count = tmp_path_factory.mktemp("out"), Key(bytes(32)), [{}], itertools.count()
    with open_record(out, key) as record:
        for name, withdrawn in [*steps, *steps[:2]]:
            (draft := record.drafts / "draft").write_text("x")
            entry = Entry(name, 1, 0, str(next(count)), fingerprint_of(draft, key), 1)
            record.withdraw(name) if withdrawn != (len(states) > len(steps)) else record.deliver(entry, draft)
            states.append(dict(record.entries))
        whole = record.journal.read_bytes() if record.journal.exists() else b""
        assert Record(out, key).entries == states[-1]
        record.journal.write_bytes(whole[:cut])
        assert Record(out, key).entries in states
