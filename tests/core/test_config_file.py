import pytest

from ppcv.core.model.config_file import read_config
from ppcv.core.model.errors import InputError
from ppcv.core.model.settings import load_settings


@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "[[{}]]", "a = {{ b = 1, {} = 1 }}"])
@pytest.mark.parametrize("part", ["a", '"a\\"b"', " 'a' "])
def test_a_very_long_dotted_key_is_refused_before_it_is_parsed(tmp_path, monkeypatch, form, part):
    monkeypatch.delattr("tomllib.loads")
    (file := tmp_path / "ppcv.toml").write_text(form.format(".".join([part] * 20_000)))
    with pytest.raises(InputError, match="too deeply"):
        read_config(file)


def test_a_huge_file_is_refused(tmp_path):
    (file := tmp_path / "ppcv.toml").write_text("# padding\n" * 200_000)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_config(file)


def test_meta_from_flags_adds_to_the_file_s(tmp_path):
    (file := tmp_path / "ppcv.toml").write_text('meta = { team = "a", step = 1000, commit = "x" }')
    assert load_settings(file, meta={"commit": "y"}).meta == {
        "team": "a",
        "step": "1000",
        "commit": "y",
    }
