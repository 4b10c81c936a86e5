import json

import pytest
from typer.testing import CliRunner

import netconf
from netconf_cli.main import app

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
