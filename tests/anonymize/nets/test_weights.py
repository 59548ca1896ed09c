from dataclasses import replace
from pathlib import Path

import pytest
from portraits import change_in_face, portrait

from anonymize import SetupError, anonymize_image
from anonymize.nets import weights
from anonymize.nets.kinds import Kind
from anonymize.nets.weights import read_weights, shipped, write_weights


@pytest.mark.parametrize("kind", Kind)
def test_shipped_weights_are_small_and_name_no_source_file(kind):
    assert shipped(kind).stat().st_size < 16 << 20
    assert b'.py"' not in read_weights(kind).tensors["graph"].tobytes()


def test_one_changed_bit_is_noticed(tmp_path):
    data = bytearray(shipped(Kind.GENERATOR).read_bytes())
    data[len(data) // 2] ^= 1
    (tmp_path / "w").write_bytes(data)
    with pytest.raises(SetupError, match="damaged"):
        read_weights(Kind.GENERATOR, tmp_path / "w")


def test_another_kind_is_refused():
    with pytest.raises(SetupError, match="not a generator"):
        read_weights(Kind.GENERATOR, shipped(Kind.CHECKER))


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(weights, "FORMAT", weights.FORMAT + 1)
        write_weights(tmp_path / "w", Kind.GENERATOR, {}, "")
    with pytest.raises(SetupError, match="newer release"):
        read_weights(Kind.GENERATOR, tmp_path / "w")


def test_a_generator_in_format_1_still_paints(options):
    stored = Path(__file__).parents[2] / "stored" / "generator-1.safetensors"
    result = anonymize_image(portrait(), replace(options, weights=stored))
    assert result.faces[0].replaced
    assert change_in_face(portrait(), result.image) > 8
