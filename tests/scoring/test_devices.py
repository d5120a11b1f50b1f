import pytest

from sidestep.errors import UsageError

torch = pytest.importorskip("torch")


def test_mps_is_accepted_where_it_is_available(monkeypatch):
    from sidestep.scoring.devices import get_torch_device

    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert get_torch_device("MPS").type == "mps"
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(UsageError, match="no Apple GPU"):
        get_torch_device("mps")
