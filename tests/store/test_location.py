import pytest

from axsweep.store import HistoryError, locate


def test_the_argument_wins_over_the_environment_which_wins_over_the_default(tmp_path, monkeypatch):
    assert locate(None).shown == str(tmp_path / "results/axsweep.db")
    monkeypatch.setenv("AXSWEEP_DB", "env.db")
    assert (locate(None).shown, locate("a.db").shown) == (str(tmp_path / "env.db"), str(tmp_path / "a.db"))
    assert list(tmp_path.iterdir()) == []


def test_every_name_of_a_file_gives_one_spool(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "link.db").symlink_to("a.db")
    names = ["a.db", "~/a.db", "link.db", "sqlite:///a.db", f"sqlite:///{tmp_path}/a.db"]
    assert len({locate(name).spool for name in names}) == 1
    assert locate("a.sqlite").spool != locate("a.db").spool


def test_a_servers_spool_follows_the_database_and_not_the_password():
    spool = locate("postgresql://u:old@127.0.0.1/lab").spool
    assert spool == locate("postgres://u:new@127.0.0.1:5432/lab?sslmode=require").spool
    assert spool != locate("postgresql://u:old@127.0.0.1/other").spool


@pytest.mark.parametrize("password", ["hunter2", "hun@ter2", "hun/ter2", "hun ter2", "hun:ter2?#", "5/ter2"])
def test_a_password_is_used_as_typed_and_never_shown(password):
    location = locate(f"postgresql://u:{password}@127.0.0.1/lab?sslpassword=hunter2")
    assert location.target.password == password
    assert location.shown == "postgresql://u@127.0.0.1/lab"
    assert "ter2" not in repr(location)


def test_a_url_may_name_several_hosts():
    location = locate("postgresql://u:hun,t@er2@h1:5433,[::1]:5434,h3/lab?sslmode=require")
    assert location.target.password == "hun,t@er2"
    assert location.target.query == {"host": "h1,::1,h3", "port": "5433,5434,5432", "sslmode": "require"}
    assert "er2" not in location.shown
    assert locate(location.shown).spool == location.spool


@pytest.mark.parametrize(
    "name",
    [
        "",
        ":memory:",
        "sqlite://",
        "mysql://u:hunter2@127.0.0.1/lab",
        "postgresql:/u:hunter2@127.0.0.1/lab",
        "postgresql://u:hunter2/lab",
        "postgresql://u:hunter2,x/lab",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_what_is_neither_a_file_nor_a_server_is_refused_without_its_password(name):
    with pytest.raises(HistoryError, match="give a file's path") as caught:
        locate(name)
    assert "hunter2" not in str(caught.value)
