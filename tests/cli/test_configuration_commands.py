import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import netconf
from netconf_cli.main import app
from netconf_runtime import Network
from netconf_runtime.archive import read_archive
from support import golden
from support.configs import text_of, tutorial


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("char", "char_beta2", "uci"):
        (tmp_path / f"{name}.json").write_text(tutorial(name))
    (tmp_path / "wrong.json").write_text(tutorial("char").replace('"nin" : 100', '"nin" : 5', 1))
    return tmp_path


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


def test_a_sound_file_gets_no_noise():
    result = run("validate", "char.json", "char_beta2.json", "--strict")
    assert (result.exit_code, result.stdout, result.stderr) == (0, "char.json: ok\nchar_beta2.json: ok\n", "")


def test_every_file_is_reported_and_an_error_fails():
    result = run("validate", "absent.json", "wrong.json", "char.json")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == ["absent.json: 1 error", "wrong.json: 1 error", "char.json: ok"]
    assert '| "nin" : 5,' in result.stderr


def test_json_gives_code_place_and_remedy(folder):
    (problem,) = json.loads(run("validate", "wrong.json", "--json").stdout)
    line = (folder / "wrong.json").read_text().splitlines()[problem["line"] - 1]
    assert line[problem["column"] - 1 :] == "5,"
    assert (problem["code"], problem["file"], problem["path"]) == ("N201", "wrong.json", "confs[1].layer.nin")
    assert "100" in problem["help"]


def test_warnings_fail_only_under_strict():
    assert [run("validate", "uci.json", *more).exit_code for more in ([], ["--strict"])] == [0, 1]


def test_the_changes_to_an_old_file_can_be_listed():
    result = run("validate", "char_beta2.json", "--changes")
    assert result.exit_code == 0
    assert '| "weightInit" : "XAVIER"' in result.stderr


def test_data_is_checked_against_the_network(folder):
    (folder / "net.yaml").write_text("input: {feed_forward: 2}\nlayers:\n  - output: 2\n")
    (folder / "good.csv").write_text("a,b,kind\n1,2,x\n3,5,y\n")
    (folder / "wide.csv").write_text("a,b,c,kind\n1,2,3,x\n3,5,4,y\n")
    codes = [
        run("validate", "net.yaml", "--data", name, "--label", "kind").exit_code for name in ("good.csv", "wide.csv")
    ]
    assert codes == [0, 1]


def test_validate_imports_no_numpy():
    script = "import sys; from netconf_cli.main import app\ntry: app()\nfinally: print('numpy' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", script, "validate", "char.json"], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "char.json: ok\nFalse\n")


def test_a_closed_pipe_is_quiet():
    command = [sys.executable, "-c", "from netconf_cli.main import main; main()", "export", "char.json", "-o", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_export_lists_what_it_changed(folder):
    result = run("export", "char_beta2.json", "-o", "new.json", "--release", "1.0.0-M2.1")
    assert (folder / "new.json").read_text() == tutorial("char")
    assert "`weightInit` XAVIER became" in result.stderr
    assert run("export", "char_beta2.json", "-o", "same.json").stderr == "wrote same.json\n"
    assert (folder / "same.json").read_text() == tutorial("char_beta2")


@pytest.mark.parametrize("words", [["out.yaml"], ["out.yaml", "--short"], ["out.json", "--short"], ["out.zip"]])
def test_every_form_holds_the_same_network(words):
    assert run("export", "char.json", "-o", *words).exit_code == 0
    assert run("diff", "char.json", words[0], "--exit-code").exit_code == 0


def test_a_configuration_becomes_a_model_with_the_weights_of_its_seed():
    run("export", "uci.json", "-o", "model.zip")
    np.testing.assert_array_equal(read_archive("model.zip").params, Network(netconf.load("uci.json")).params)


def test_a_model_keeps_its_weights_and_state_through_an_old_release():
    model = golden.folder("core") / "updater_adam.zip"
    net = Network.load(model)
    net.updater_state = np.linspace(0, 1, net.updater_state.size)
    net.save("trained.zip")
    run("export", "trained.zip", "-o", "old.zip", "--release", "beta2")
    assert '"weightInit"' in text_of("old.zip")
    run("export", "old.zip", "-o", "back.zip", "--set", "lr=0.5")
    back = read_archive("back.zip")
    np.testing.assert_array_equal(back.params, net.params)
    np.testing.assert_array_equal(back.updater_state, net.updater_state)

    assert "state was dropped" in run("export", "trained.zip", "-o", "other.zip", "--set", "updater=adamax").stderr
    assert read_archive("other.zip").updater_state is None


def test_a_custom_class_can_be_exported(folder):
    (folder / "custom.json").write_text(tutorial("char").replace("org.deeplearning4j.nn.conf.layers.LSTM", "my.Cell"))
    assert run("export", "custom.json", "-o", "custom.yaml").exit_code == 0
    assert netconf.load("custom.yaml") == netconf.load("custom.json")


@pytest.mark.parametrize(
    ("words", "exit_code", "message"),
    [
        (["char.json", "-o", "./char.json"], 1, "N691"),
        (["char.json", "-o", "absent/out.json"], 1, "N690"),
        (["wrong.json", "-o", "out.zip"], 1, "N201"),
        (["char.json", "-o", "out.json", "--release", "0.4"], 1, "N301"),
        (["char.json", "-o", "out.zip", "--release", "beta2", "--set", "activation=gelu"], 1, "ActivationGELU"),
        (["char.json", "-o", "out.txt"], 2, ".yaml"),
        (["char.json", "-o", "out.zip", "--short"], 2, "short"),
    ],
)
def test_a_refused_export_writes_nothing(folder, words, exit_code, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run("export", *words)
    assert result.exit_code == exit_code
    assert message in result.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_diff_prints_text_or_json():
    assert run("diff", "char.json", "wrong.json").stdout == "~ layers[1].nin: 100 -> 5\n"
    result = run("diff", "char.json", "wrong.json", "--json", "--exit-code")
    assert (result.exit_code, json.loads(result.stdout)) == (1, [{"path": "layers[1].nin", "old": 100, "new": 5}])


def test_explain_gives_one_code_or_lists_all():
    assert run("explain", "n106").stdout.startswith("N106: a key is set twice\n\n")
    assert "N302: the release cannot express this\n" in run("explain").stdout
    assert run("explain", "N999").exit_code == 2


def test_version():
    assert run("--version").stdout.startswith("netconf 0.")
