import json

import pytest
from typer.testing import CliRunner

import netconf
from netconf_cli.main import app
from netconf_runtime import Model

NETWORK = "input: {recurrent: 3}\nupdater: adam\nlayers: [{frozen: {lstm: 4}}, {rnn_output: 2}]"


@pytest.fixture
def summary(tmp_path):
    def run(text, *options):
        (tmp_path / "net.yaml").write_text(text)
        return CliRunner().invoke(app, ["summary", str(tmp_path / "net.yaml"), *options], catch_exceptions=False)

    return run


def test_the_table_has_shapes_counts_and_memory(summary):
    lines = [" ".join(line.split()) for line in summary(NETWORK).stdout.splitlines()]
    assert "layer0 FrozenLayer(LSTM) 4 x ? 128 W 3x16, RW 4x16, b 16" in lines
    assert "Parameters: 138 (10 trainable)" in lines
    assert "Memory (FLOAT): 552 B of parameters, 1.18 kB with gradients and updater state" in lines


def test_json_takes_overrides(summary):
    data = json.loads(summary(NETWORK, "--json", "--set", "layers.1.n_out=3").stdout)
    assert (data["parameters"], data["layers"][-1]["output"]) == (143, [3, None])


def test_names_stay_text_in_diagrams_and_notebooks(summary):
    text = NETWORK.replace("rnn_output: 2", """rnn_output: 2, name: '"]<b>'""")
    diagram = summary(text, "--mermaid").stdout
    assert 'n2["#34;#93;#60;b#62;<br/>RnnOutputLayer<br/>10 parameters"]' in diagram
    assert 'n1 -->|"4 x ?"| n2' in diagram
    assert "<td>&quot;]&lt;b&gt;</td>" in netconf.loads(text)._repr_html_()


def test_a_network_that_does_not_fit_is_shown_with_its_error(summary):
    result = summary(NETWORK.replace("rnn_output: 2", "rnn_output: 2, n_in: 9"))
    assert result.exit_code == 1
    assert "RnnOutputLayer" in result.stdout
    assert "error[N201]" in result.stderr


def test_a_cycle_is_an_error_with_its_place(summary):
    result = summary("inputs: {x: null}\nvertices:\n  a: {dense: 2, inputs: a}\noutputs: a")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "net.yaml:3:" in result.stderr


RECIPE = """
data: {label: price, columns: {id: ignore, size: number, "<b>": category}}
training: {epochs: 1, normalize: standardize}
input: 1
layers: [{output: {n_out: 1, activation: identity, loss: mse}}]
"""


def lines_of(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_a_recipe_shows_its_columns_and_training(summary):
    lines = lines_of(summary(RECIPE, "--set", "seed=1"))
    assert {"id ignore", "<b> category", "Labels: price", "Training: epochs 1; normalize standardize"} <= set(lines)


def test_a_model_shows_its_fitted_columns_and_scaling(plain_numpy):
    table = {"id": [1, 2], "size": [1.0, 5.0], "<b>": ["red", "blue"], "price": [10.0, 30.0]}
    model = Model(netconf.loads(RECIPE)).fit(table)
    model.save("m.zip")
    lines = lines_of(CliRunner().invoke(app, ["summary", "m.zip"]))
    assert "size number 0 normalizer (x - 3) / 2; 3 if missing" in lines
    assert "<b> category 1..2 one-hot of blue, red" in lines
    assert "Labels: price, scaled as (x - 20) / 10" in lines
    data = json.loads(CliRunner().invoke(app, ["summary", "m.zip", "--json"]).stdout)
    assert [(each["first_input"], each["inputs"]) for each in data["columns"]] == [(0, 1), (1, 2)]
    assert "<td>&lt;b&gt;</td>" in model.summary()._repr_html_()


def test_a_forecast_claims_no_place_or_filling_for_its_column(plain_numpy):
    model = Model().fit({"y": [step % 7 + 0.5 for step in range(40)]}, label="y", ahead=2, epochs=1)
    assert model.summary().to_data()["columns"] == [{"name": "y", "kind": "number"}]
