"""Each data set is read before and after by one loader, which is written as its users write theirs."""

import json
from dataclasses import replace

import numpy as np
import pytest
from clips import read_clip, scene, walk, write_clip
from folders import contents, files_in, fill
from PIL import Image
from portraits import landscape, portrait

from anonymize import SetupError, anonymize_folder
from anonymize.names import read_mapping


def celeba_spoof(root):
    photos = {"train/7/live/1.jpg": portrait(), "train/7/spoof/2.png": portrait(), "test/8/live/3.jpg": landscape()}
    labels = {f"Data/{name}": [0] * 43 + [int("spoof" in name)] for name in photos}
    fill(
        root / "Data",
        photos | {f"{name[:-4]}_BB.txt": "" if "/8/" in name else "70 50 85 105 0.99\n" for name in photos},
    )
    text = "".join(f"{name} {row[-1]}\n" for name, row in labels.items())
    fill(root / "metas/intra_test", {"train_label.json": json.dumps(labels), "train_label.txt": text})


def load_celeba_spoof(root):
    labels = json.loads((root / "metas/intra_test/train_label.json").read_text())
    assert (
        dict(map(str.split, (root / "metas/intra_test/train_label.txt").read_text().splitlines())).keys()
        == labels.keys()
    )
    return {name: (row, (root / f"{name[:-4]}_BB.txt").read_text(), name.split("/")[3]) for name, row in labels.items()}


def oulu(root):
    for name, frames in (("1_1_01_1", walk(4)), ("1_1_01_4", walk(4)), ("1_1_02_2", [landscape()] * 2)):
        write_clip(root / f"Train_files/{name}.avi", frames, "mjpeg", "yuvj420p")
        fill(root, {f"Train_files/{name}.txt": "0,0,0,0,0\n" if "02" in name else "0,78,100,120,100\n"})
    fill(root, {"Protocols/Protocol_1/Train.txt": "+1,1_1_01_1\r\n-1,1_1_01_4\r\n-1,1_1_02_2\r\n"})


def load_oulu(root):
    rows = (line.split(",") for line in (root / "Protocols/Protocol_1/Train.txt").read_text().splitlines())
    return {
        f"Train_files/{name}.avi": (
            label,
            name[-1],
            (root / f"Train_files/{name}.txt").read_text(),
            len(read_clip(root / f"Train_files/{name}.avi")),
        )
        for label, name in rows
    }


def nuaa(root):
    fill(root, {"ClientRaw/0001/0001_0.jpg": portrait(), "ImposterRaw/0001/0001_0.jpg": landscape()})
    fill(root, {"ImposterRaw/0001/0001_1.jpg": portrait(), "client_train_raw.txt": "0001\\0001_0.jpg\r\n"})
    fill(root, {"imposter_train_raw.txt": "0001\\0001_0.jpg\r\n0001\\0001_1.jpg\r\n"})


def load_nuaa(root):
    return {
        f"{kind}Raw/{name}": kind
        for kind in ("Client", "Imposter")
        for name in (root / f"{kind.lower()}_train_raw.txt").read_text().replace("\\", "/").split()
    }


def celeba(root):
    fill(root / "img_align_celeba", {"000001.jpg": portrait(), "000002.jpg": landscape(), "000003.jpg": portrait()})
    fill(root, {"identity_CelebA.txt": "000001.jpg 5\n000002.jpg 6\n000003.jpg 5\n"})
    fill(root, {"list_attr_celeba.txt": "3\nBald Male\n000001.jpg -1  1\n000002.jpg  1  1\n000003.jpg  1 -1\n"})


def load_celeba(root):
    count, _, *rows = (root / "list_attr_celeba.txt").read_text().splitlines()
    people = dict(map(str.split, (root / "identity_CelebA.txt").read_text().splitlines()))
    assert (int(count), [*people]) == (len(rows), [row.split()[0] for row in rows])
    return {
        f"img_align_celeba/{name}": (labels, [*people.values()].count(people[name]))
        for name, *labels in map(str.split, rows)
    }


@pytest.mark.parametrize("rename", [False, True])
@pytest.mark.parametrize(
    ("name", "make", "load"),
    [
        ("celeba-spoof", celeba_spoof, load_celeba_spoof),
        ("oulu-npu", oulu, load_oulu),
        ("nuaa", nuaa, load_nuaa),
        ("celeba", celeba, load_celeba),
    ],
)
def test_one_loader_reads_before_and_after(tmp_path, out, options, name, make, load, rename):
    make(raw := tmp_path / "raw")
    summary = anonymize_folder(raw, out, replace(options, rename=rename))
    (withheld,) = summary.undelivered
    assert (summary.layout, summary.delivered, max(summary.removed_entries.values())) == (name, 2, 1)
    back = read_mapping(tmp_path / "out.mapping.json") if rename else {path: path for path in files_in(out)}
    assert {back[path]: item for path, item in load(out).items()} == {
        p: i for p, i in load(raw).items() if p != withheld.path
    }
    assert load(out).keys() <= files_in(out)
    assert load(out).keys().isdisjoint(files_in(raw)) == rename
    assert len(summary.subjects) == (1 if name == "nuaa" else 2)

    first, again = contents(out), anonymize_folder(raw, out, replace(options, rename=rename))
    assert (again.reused, again.undelivered, contents(out)) == (2, [withheld], first)


def test_a_subject_keeps_one_pseudonym_and_a_bystander_gets_another(tmp_path, out, options):
    alone, holding = scene(("astronaut", 256)), scene(("hopper", 0), ("astronaut", 256))
    fill(tmp_path / "raw", {"ann/1.png": alone, "ann/2.png": holding, "ann/3.png": holding, "bea/1.png": alone})

    def differences(**settings):
        anonymize_folder(tmp_path / "raw", out, replace(options, **settings))
        a1, a2, a3, b1 = (np.asarray(Image.open(out / name), int)[70:170] for name in sorted(files_in(out)))
        return [
            np.abs(difference).mean()
            for difference in ((a1 - a2)[:, 300:370], (a1 - b1)[:, 300:370], (a2 - a3)[:, 50:120])
        ]

    subject, namesake, bystander = differences(layout="people")
    assert subject < 3 < min(namesake, bystander)
    assert differences()[0] > 3  # `people` is never guessed.


def test_a_wrong_layout_or_a_damaged_list_stops_the_run(tmp_path, out, options):
    celeba_spoof(raw := tmp_path / "raw")
    with pytest.raises(SetupError, match="No file is where the layout nuaa"):
        anonymize_folder(raw, out, replace(options, layout="nuaa"))
    fill(raw, {"metas/intra_test/train_label.json": "{"})
    with pytest.raises(SetupError, match="not a JSON object"):
        anonymize_folder(raw, out, options)
    assert not out.exists()


def test_other_files_are_copied_only_when_named(raw, out, options):
    fill(raw, {"notes.txt": "n", "sub folder/b.TXT": "b", "c.json": "{}", "Thumbs.db": "t", "a.xmp": "x"})
    photos = {"a.jpg", "sub folder/ж 顔.PNG"}
    for globs, copied in (
        (["*"], {"notes.txt", "sub folder/b.TXT", "c.json"}),
        ("sub*/*.txt", {"sub folder/b.TXT"}),
        ((), set()),
    ):
        summary = anonymize_folder(raw, out, replace(options, copy=globs))
        assert (files_in(out), summary.copied, summary.replaced) == (photos | copied, len(copied), 2)


def test_renaming_leaves_no_name_in_out(tmp_path, out, options):
    raw = fill(
        tmp_path / "raw",
        {"SECRET/SECRET one.jpg": portrait(), "SECRET.csv": "path,subject\nSECRET/SECRET one.jpg,SECRET\n"},
    )
    anonymize_folder(raw, out, replace(options, rename=True, labels=raw / "SECRET.csv"))
    assert not any("secret" in path.name.lower() for path in out.rglob("*"))
    assert not any(b"secret" in path.read_bytes().lower() for path in out.rglob("*.*") if path.is_file())
    ((name, source),) = read_mapping(mapping := tmp_path / "out.mapping.json").items()
    assert (files_in(out), source, mapping.stat().st_mode & 0o77) == ({name, "labels.csv"}, "SECRET/SECRET one.jpg", 0)
    with pytest.raises(SetupError, match="outside OUT"):
        anonymize_folder(raw, out, replace(options, rename=True, mapping=out / "mapping.json"))


def test_renaming_a_published_layout_hides_folders_above_it_and_the_names_of_frames(tmp_path, out, options, key):
    files = {
        "Train_files/1_1_07_1/1_1_07_1_0001.jpg": portrait(),
        "Protocols/Protocol_1/Train.txt": "+1,1_1_07_1\nJane",
    }
    anonymize_folder(fill(tmp_path / "raw/Jane", files).parent, out, replace(options, rename=True))
    top, clip = key.disguise("Jane"), f"1_1_{key.disguise('07')}_1"
    assert files_in(out) == {f"{top}/Train_files/{clip}/0001.jpg", f"{top}/Protocols/Protocol_1/Train.txt"}
    assert (out / top / "Protocols/Protocol_1/Train.txt").read_text() == f"+1,{clip}\n"
