"""Real engines. Rows go in as parameters, so that they do not depend on the quoting under test."""

import getpass
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from helpers import need


class Engine:
    quote, mark = '"', "?"

    def types(self):
        return {
            "numeric": "DOUBLE PRECISION",
            "nominal": "TEXT",
            "boolean": "BOOLEAN",
            "date": "DATE",
            "timestamp": "TIMESTAMP",
            "whole": "BIGINT",
        }

    def run(self, *statements, rows=None):
        """The rows of the last statement, which is given `rows` as parameters if there are any."""
        with closing(self.connect()) as db:
            cursor = db.cursor()
            for statement in statements[:-1] if rows else statements:
                cursor.execute(statement)
            if rows:
                self.insert(cursor, statements[-1], rows)
            found = (
                [tuple(row) for row in cursor.fetchall()]
                if not rows and cursor.description
                else None
            )
            db.commit()
            return found

    def insert(self, cursor, statement, rows):
        cursor.executemany(statement, rows)

    def load(self, kinds, rows, table="t"):
        """A table with a column `n` that numbers its rows."""
        q = self.quote
        columns = "".join(
            f", {q}{name.replace(q, q + q)}{q} {self.types()[kind]}" for name, kind in kinds.items()
        )
        self.run(
            f"DROP TABLE IF EXISTS {table}",
            f"CREATE TABLE {table} (n BIGINT{columns})",
            f"INSERT INTO {table} VALUES ({', '.join([self.mark] * (len(kinds) + 1))})",
            rows=[(n, *(row[name] for name in kinds)) for n, row in enumerate(rows)],
        )


class Sqlite(Engine):
    dialect = "sqlite"

    def __init__(self, path):
        self.path, self.url = path, f"sqlite:///{path}"

    def connect(self):
        db = sqlite3.connect(self.path)
        db.execute("PRAGMA synchronous = OFF")
        return db

    def insert(self, cursor, statement, rows):
        cursor.executemany(
            statement, [[str(c) if hasattr(c, "year") else c for c in r] for r in rows]
        )


class DuckDB(Engine):
    dialect = "duckdb"

    def __init__(self, path):
        self.path, self.url = path, f"duckdb:///{path}"

    def connect(self):
        import duckdb

        return duckdb.connect(str(self.path))

    def insert(self, cursor, statement, rows):
        import pyarrow as pa

        cursor.register(
            "given", pa.table(list(map(list, zip(*rows))), [f"c{j}" for j in range(len(rows[0]))])
        )
        cursor.execute(statement.split("VALUES")[0] + "SELECT * FROM given")


class Postgres(Engine):
    dialect, mark = "postgres", "%s"

    def __init__(self, folder):
        self.folder, self.url = folder, f"postgresql://postgres@/postgres?host={folder}"

    def connect(self):
        import psycopg

        return psycopg.connect(host=self.folder, user="postgres", options="-c jit=off")


class MariaDB(Engine):
    dialect, quote, mark = "mysql", "`", "%s"

    def __init__(self, socket):
        self.socket, self.url = socket, f"mysql://root@localhost/test?unix_socket={socket}"

    def types(self):
        return super().types() | {"timestamp": "DATETIME"}

    def connect(self, database="test"):
        import pymysql

        return pymysql.connect(
            unix_socket=self.socket, user="root", database=database, local_infile=True
        )


class Spark:
    dialect, url = "spark", "spark://"

    def __init__(self, session):
        self.session = session

    def run(self, *statements):
        return [[tuple(row) for row in self.session.sql(s).collect()] for s in statements][-1]

    def load(self, kinds, rows, table="t"):
        import pyarrow as pa

        types = {
            "numeric": pa.float64(),
            "nominal": pa.string(),
            "boolean": pa.bool_(),
            "date": pa.date32(),
            "timestamp": pa.timestamp("us"),
            "whole": pa.int64(),
        }
        columns = [
            pa.array([row[name] for row in rows], types[kind]) for name, kind in kinds.items()
        ]
        arrow = pa.table([range(len(rows)), *columns], ["n", *(f"c{j}" for j in range(len(kinds)))])
        self.session.createDataFrame(arrow).toDF("n", *kinds).createOrReplaceTempView(table)


def postgres():
    # Debian keeps the server's programs off the PATH.
    programs = Path(
        need(str(max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default="initdb")))
    ).parent
    need(module="psycopg")
    with tempfile.TemporaryDirectory() as folder:
        user = "postgres" if getpass.getuser() == "root" else None  # it refuses to run as root
        if user:
            shutil.chown(folder, user)

        def run(program, *args):
            subprocess.run(
                [programs / program, "-D", f"{folder}/data", *args],
                user=user,
                cwd=folder,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        run(
            "pg_ctl",
            "-o",
            f"-k {folder} -c listen_addresses='' -c fsync=off",
            "-l",
            f"{folder}/log",
            "-w",
            "start",
        )
        yield Postgres(folder)
        run("pg_ctl", "-m", "immediate", "stop")


def mariadb():
    program = need(shutil.which("mariadbd") or "/usr/sbin/mariadbd")
    install = [
        need("mariadb-install-db"),
        "--auth-root-authentication-method=normal",
        "--skip-test-db",
    ]
    yield from _mysql([program], install)


def mysql():
    """Debian has no build, so MYSQLD names one, as from conda-forge."""
    program = need(os.environ.get("MYSQLD", "mysqld-8.4"))
    yield from _mysql(
        [program, "--mysqlx=OFF", "--local-infile"], [program, "--initialize-insecure"]
    )


def _mysql(start, install):
    need(module="pymysql")
    import pymysql

    with tempfile.TemporaryDirectory() as folder:
        common = ["--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder}/data"]
        subprocess.run([install[0], *common, *install[1:]], check=True, capture_output=True)
        engine = MariaDB(f"{folder}/socket")
        options = [f"--socket={engine.socket}", f"--pid-file={folder}/pid", "--skip-networking"]
        with subprocess.Popen(
            [start[0], *common, *start[1:], *options], stderr=subprocess.DEVNULL
        ) as server:
            while server.poll() is None:
                with suppress(pymysql.OperationalError), closing(engine.connect(None)) as db:
                    db.cursor().execute("CREATE DATABASE test CHARACTER SET utf8mb4")
                    break
                time.sleep(0.1)
            yield engine
            server.kill()


def spark():
    need("java")
    need(module="pyspark")
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as folder:
        session = (
            SparkSession.builder.master("local[1]")
            .config("spark.ui.enabled", "false")
            .config("spark.ui.showConsoleProgress", "false")
            .config("spark.log.level", "OFF")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
            .config("spark.sql.shuffle.partitions", "1")
            .config("spark.sql.adaptive.enabled", "false")
            .config("spark.sql.warehouse.dir", folder)
            .getOrCreate()
        )
        yield Spark(session)
        session.stop()
