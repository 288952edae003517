"""Runs a query on a CSV file that the database itself has loaded, as the table `items`."""

import csv
import os
import secrets
import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import psycopg
import pymysql
import pytest

# A server's loader needs the types spelled out. These are what a careful user would choose.
POSTGRES_TYPES = {"DOUBLE": "double precision", "VARCHAR": "text"}
MYSQL_TYPES = {"VARCHAR": "text", "TIMESTAMP": "datetime", "TIMESTAMP WITH TIME ZONE": "text", "BOOLEAN": "text"}


def _answers(cursor):
    names = [column[0] for column in cursor.description]
    return names, [
        (row[-3] if row[-3] is None else float(row[-3]), row[-2], bool(row[-1])) for row in cursor.fetchall()
    ]


def _columns(path, as_text):
    described = duckdb.read_csv(str(path), header=True, all_varchar=as_text)
    return list(zip(described.columns, map(str, described.types), strict=True))


def sqlite(query, path, as_text):
    with closing(sqlite3.connect(":memory:")) as database:
        options = {"dtype": str, "keep_default_na": False} if as_text else {}  # text is what `.import` gives
        pd.read_csv(path, **options).to_sql("items", database, index=False)
        return _answers(database.execute(query))


def duck(query, path, as_text):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.read_csv(str(path), header=True, all_varchar=as_text).create("items")
        return _answers(database.execute(query))


def _socket(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} names no server")


def postgres(query, path, as_text, date_style="ISO"):
    columns = [
        f"""{'"' + name.replace('"', '""') + '"'} {POSTGRES_TYPES.get(kind, kind)}"""
        for name, kind in _columns(path, as_text)
    ]
    with psycopg.connect(host=_socket("PIXLOGIT_TEST_POSTGRES"), user="postgres") as database:
        cursor = database.cursor()
        cursor.execute(f"CREATE TEMPORARY TABLE items ({', '.join(columns)})")
        with cursor.copy("COPY items FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(path.read_bytes())
        cursor.execute(f"SET DateStyle = '{date_style}'; SET statement_timeout = '60s'")
        return _answers(cursor.execute(query))


def mysql(query, path, as_text):
    typed = _columns(path, as_text)
    columns = [f"`{name}` {MYSQL_TYPES.get(kind, kind)}" for name, kind in typed]
    cells = ", ".join(f"@c{place}" for place in range(len(typed)))
    blanks = ", ".join(f"`{name}` = NULLIF(@c{place}, '')" for place, (name, _) in enumerate(typed))
    schema = f"test{secrets.token_hex(4)}"
    socket = _socket("PIXLOGIT_TEST_MYSQL")
    with pymysql.connect(unix_socket=socket, user="root", local_infile=True) as database, database.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {schema} CHARACTER SET utf8mb4")
        cursor.execute(f"USE {schema}")
        cursor.execute(f"CREATE TABLE items ({', '.join(columns)})")
        cursor.execute(
            f"LOAD DATA LOCAL INFILE '{path}' INTO TABLE items CHARACTER SET utf8mb4 FIELDS TERMINATED BY ',' "
            f"OPTIONALLY ENCLOSED BY '\"' ESCAPED BY '' IGNORE 1 LINES ({cells}) SET {blanks}"
        )
        cursor.execute(query)
        return _answers(cursor)


def header_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return next(csv.reader(file))


ENGINES = {"sqlite": sqlite, "duckdb": duck, "postgres": postgres, "mysql": mysql}
