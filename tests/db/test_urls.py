from pathlib import PureWindowsPath

import pytest
from helpers import WEATHER, cli, on, refused

from rulegen.db.connection import connect
from rulegen.db.drivers import read_only_uri


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@/db?host={}",
        "postgresql://me@/db?host={}&password=hunter2",
        "postgresql://me@/db?host={}&password=a;hunter2",
        "postgresql://me@/db?host={}&password=a@hunter2",
        "postgresql://me:hunter2/x@/db?host={}",
        "postgresql://me:hunter2%@/db?host={}",
        "mysql+pymysql://me:hunter2@localhost/db?unix_socket={}/none",
        "mysql://me@example.org:hunter2@localhost/db?unix_socket={}/none",
        "oracle://me:hunter2@localhost/db",
        "oracle://me:hunter2/db",
        "jdbc:postgresql://localhost/db?user=me&password=hunter2",
        "jdbc:sqlserver://localhost;user=me;password=hunter2",
        "jdbc:oracle:thin:me/hunter2@localhost",
        "host={} user=me password='a hunter2'",
        "Driver=x;Server=localhost;Uid=me;Pwd=hunter2",
    ],
)
def test_a_password_is_never_printed(url, tmp_path):
    cli("compile", WEATHER, "-o", "rules.json")
    url = url.format(tmp_path)
    for args in (
        ["verify", "rules.json", "--db", url],
        ["verify", "rules.json", url],
        ["compile", url, "--table", "t"],
        ["compile", url],
        ["compile", WEATHER, url],
        ["predict", "rules.json", url],
    ):
        assert "hunter2" not in refused(*args)


@on("mysql")
def test_mysql_parameters_have_their_types(engine, monkeypatch):
    import pymysql

    opened, real = [], pymysql.connect
    monkeypatch.setattr(pymysql, "connect", lambda **given: opened.append(given) or real(**given))
    with connect(f"{engine.url}&connect_timeout=5&local_infile=0") as db:
        assert db.rows("SELECT 1") == [(1,)]
    assert (opened[0]["connect_timeout"], opened[0]["local_infile"]) == (5, False)
    assert "needs 1 or 0" in refused("compile", f"{engine.url}&local_infile=maybe", "--table", "t")


@on("postgres")
def test_postgres_takes_several_hosts(engine, tmp_path):
    hosts = (f"{str(folder).replace('/', '%2F')}:5432" for folder in (tmp_path, engine.folder))
    with connect(f"postgresql+psycopg://postgres@{','.join(hosts)}/postgres") as db:
        assert db.rows("SELECT 1") == [(1,)]


def test_a_windows_share_gives_sqlite_no_host():
    assert (
        read_only_uri(PureWindowsPath("//server/share/a.db"))
        == "file:////server/share/a.db?mode=ro"
    )
    assert read_only_uri(PureWindowsPath("C:/a.db")) == "file:///C:/a.db?mode=ro"
