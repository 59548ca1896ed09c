import pytest

from anonymize import SetupError
from train_gan.data import sources
from train_gan.data.sources import celeba_photos, find_celeba, folder_photos
from train_gan.stages.paper import ciagan_split

PLAIN = "000001.jpg 7\n000002.jpg 5\n000003.jpg 7\n"


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(PLAIN)


@pytest.mark.parametrize(
    ("photos", "identities", "others"),
    [
        ("Img/img_align_celeba", "Anno", ["Img/img_celeba/000001.jpg", "Img/img_align_celeba_png/000002.png"]),
        ("celeba/img_align_celeba", "celeba", ["__MACOSX/000001.jpg", "celeba/img_align_celeba/._000001.jpg"]),
        ("img_align_celeba/img_align_celeba", ".", ["list_attr_celeba.csv"]),
    ],
    ids=["official", "torchvision", "Kaggle"],
)
def test_partial_copies_in_each_layout(tmp_path, photos, identities, others):
    make(tmp_path, f"{photos}/000001.jpg", f"{photos}/000002.jpg", f"{identities}/identity_CelebA.txt", *others)
    expected = [(tmp_path / photos / "000002.jpg", 5), (tmp_path / photos / "000001.jpg", 7)]
    assert list(celeba_photos(tmp_path, None).items()) == expected


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace(" ", "\t").encode("utf-16"),
        b'image_id;identity\n\n"000001.JPG";"7"\n  000002.jpg ; 5 \n',
    ],
)
def test_identities_as_spreadsheets_save_them(tmp_path, saved):
    make(tmp_path, "000001.jpg", "000002.jpg")
    (tmp_path / "ids.csv").write_bytes(saved)
    assert list(celeba_photos(tmp_path, tmp_path / "ids.csv").values()) == [5, 7]


def test_a_copy_that_is_still_zipped_is_named(tmp_path):
    make(tmp_path, "identity_CelebA.txt", "img_align_celeba.zip")
    with pytest.raises(SetupError, match="Unpack"):
        celeba_photos(tmp_path, None)


def test_a_search_comes_before_a_download_and_a_failed_one_says_what_to_put_where(tmp_path, monkeypatch):
    def over_quota(_root, download):
        assert download
        raise RuntimeError("Too many users")

    monkeypatch.setattr(sources, "USUAL_PARENTS", [tmp_path])
    monkeypatch.setattr(sources, "KAGGLEHUB", tmp_path)
    monkeypatch.setattr(sources, "CelebA", over_quota)
    with pytest.raises(SetupError, match=r"Too many users.*identity_CelebA\.txt.*\./celeba"):
        find_celeba()
    make(tmp_path, "CelebA/Img/img_align_celeba/000001.jpg")
    assert find_celeba() == tmp_path / "CelebA"


def test_folders_of_people(tmp_path):
    make(tmp_path, "stray.jpg", "a/1.jpg", "a/notes.txt", "a/trip/2.PNG")
    with pytest.raises(SetupError, match="two people"):
        folder_photos(tmp_path)
    make(tmp_path, "b/1.jpg")
    assert list(folder_photos(tmp_path).values()) == [1, 1, 2]


def test_a_full_copy_gives_ciagans_protocol():
    labels = [person for person in range(3000) for _ in range(30 if person % 3 else 29)]
    trained, tested, remark = ciagan_split(labels)
    assert (len(trained), len(tested), len({*trained, *tested}), remark) == (1200, 363, 1563, "")
    assert all(person % 3 for person in trained + tested)
    assert ciagan_split(person for person in labels if person in {*trained, *tested})[:2] == (trained, tested)
