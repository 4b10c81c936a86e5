"""The server, `Model` and the command give the same from raw tables."""

import csv
import gzip
import io

import pandas as pd
import pytest

from netconf_runtime import Model
from netconf_runtime.serving import Server
from support.datafiles import run
from support.serving import about, ask

TABLES = {
    "titanic.csv": "Survived",
    "penguins.csv": "species",
    "penguins-raw.csv": "Species",
    "bank-additional.csv.gz": "y",
    "wisc_bc_data.csv": "diagnosis",
    "diamonds.csv.gz": "price",
    "ames.csv.gz": "price",
    "insurance.csv": "charges",
    "sms_spam.csv.gz": "type",
    "bikeshare.csv.gz": "count",
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:warning")
@pytest.mark.parametrize("name", TABLES)
def test_all_agree(name, shared, plain_numpy, tmp_path):
    path = shared / "data" / "raw" / name
    with (gzip.open if name.endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter=";" if name.startswith("bank") else ","))
    rows = rows[:: len(rows) // 600 + 1]
    frame = pd.DataFrame(rows)
    frame[::2].to_csv("train.csv", index=False)  # so that the others have unseen categories
    frame.to_csv("all.csv", index=False)
    model = Model().fit("train.csv", label=TABLES[name], epochs=2)
    model.save("m.zip")
    expected = about(pd.read_csv(io.StringIO(run("predict m.zip --data all.csv").stdout)).to_dict("records"))
    typed = pd.read_csv("all.csv", keep_default_na=False, na_values=["", "NA"]).to_json(orient="records").encode()
    assert model.predict(rows) == expected
    with Server(Model.load("m.zip"), port=0) as server:
        assert ask(server, body=typed)[1] == expected
        assert [ask(server, body=row)[1] for row in rows[:40]] == expected[:40]
        assert (
            ask(server, body=(tmp_path / "all.csv").read_bytes(), kind="text/csv", Accept="application/json")[1]
            == expected
        )
