import pytest


@pytest.fixture(autouse=True)
def _in_an_empty_folder_with_no_encoder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMBUD_ENCODER", "none")
