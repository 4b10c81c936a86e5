import pytest

import netconf
from netconf.checks import require_runnable
from support import golden

TABLE, SERIES = "input: {feed_forward: 4}\n", "input: {recurrent: 3}\n"
IMAGE, GRAPH = "input: {convolutional: {height: 6, width: 6, channels: 2}}\n", "inputs: {x: {feed_forward: 4}}\n"
OUT = "layers: [{output: 3}]\n"

FAULTS = [
    ("N201", TABLE + "layers: [{dense: 10}, {output: {n_in: 5, n_out: 3}}]"),
    ("N201", SERIES + "layers: [{lstm: 4}, {bidirectional: {lstm: {n_in: 5, n_out: 3}}}, {rnn_output: 2}]"),
    ("N201", GRAPH + "vertices: {a: {dense: 3}, s: {element_wise: add, inputs: [a, x]}, o: {output: 2}}"),
    ("N202", IMAGE + "layers: [{output: {n_in: 72, n_out: 3}, preprocessor: null}]"),
    ("N202", TABLE + "layers: [{dense: 3}, global_pooling, {output: 2}]"),
    ("N203", SERIES + "layers: [{lstm: 4}, {rnn_output: {n_out: 2, rnn_data_format: NWC}}]"),
    ("N204", IMAGE + "layers: [{conv2d: {n_out: 2, kernel_size: 7}}, {dense: 4}, {output: 2}]"),
    ("N204", IMAGE + "convolution_mode: strict\nlayers: [{pool2d: 3}, {output: 2}]"),
    ("N204", IMAGE + "layers: [{cropping2d: 3}, {output: 2}]"),
    ("N205", TABLE + "layers: [{element_wise_multiplication: 3}, {output: 2}]"),
    ("N206", GRAPH + "vertices: {d: l2, o: {output: 2}}"),
    ("N207", TABLE + "layers: []"),
    ("N208", GRAPH + "vertices: {o: {output: 2, inputs: y}}"),
    ("N209", GRAPH + "vertices: {a: {dense: 3, inputs: [x, b]}, b: {dense: 3}, o: {output: 2}}"),
    ("N210", TABLE + "activation: {'@class': com.example.Bent}\nlayers: [{dense: 3}, {output: 2}]"),
    ("N211", TABLE + "updater: {'@class': com.example.Fast}\n" + OUT),
    ("N212", "layers: [{dense: 3}, {output: 2}]"),
    ("N212", IMAGE + "layers: [{pool2d: {stride: 0}}, {dense: 4}, {output: 2}]"),
    ("N213", TABLE + "layers: [{dense: 2000000000}, {output: 2}]"),
    ("N214", GRAPH + "vertices: {a: {dense: 3}, o: {output: 2, inputs: x}}\noutputs: o"),
    ("N215", "inputs: {x: {feed_forward: 4}, y: null}\nvertices: {o: {output: 2, inputs: x}}"),
    ("N216", GRAPH + "vertices: {o: {output: {n_out: 2, name: other}}}"),
    ("N220", TABLE + "weight_init: identity\n" + OUT),
    ("N220", IMAGE + "layers: [{pool2d: {pooling_type: pnorm}}, {output: 2}]"),
    ("N221", TABLE + "updater: {adam: {beta1: 1}}\nlayers: [{dense: 3}, {output: 2}]"),
    ("N221", TABLE + "dropout: 1.5\n" + OUT),
    ("N221", TABLE + "updater: {sgd: {learning_rate_schedule: {map: {values: {5: 0.1}}}}}\n" + OUT),
    ("N222", TABLE + "dropout: 0.1\nlayers: [{dense: 3}, {output: 2}]"),
    ("N223", TABLE + "updater: {nesterovs: {momentum: 0.005}}\n" + OUT),
    ("N224", TABLE + "l2: {poly: {initial_value: 0.1, power: 2, max_iter: 9}}\n" + OUT),
    ("N225", TABLE + "updater: {adam: {learning_rate_schedule: {ramp: {base_schedule: 0.1, num_iter: 9}}}}\n" + OUT),
    ("N227", TABLE + "layers: [{dense: 3, activation: rrelu}, {output: 2}]"),
    ("N226", TABLE + "updater: nadam\n" + OUT),
    ("N230", TABLE + "layers: [{output: {n_out: 3, activation: sigmoid, loss: mcxent}}]"),
    ("N230", TABLE + "layers: [{output: {n_out: 3, activation: softmax, loss: xent}}]"),
    ("N230", TABLE + "layers: [{output: {n_out: 1, activation: softmax}}]"),
    ("N230", TABLE + "layers: [{output: {n_out: 3, activation: tanh, loss: mcxent}}]"),
    ("N231", TABLE + "layers: [{output: {n_out: 3, loss: {mcxent: [1, 2]}}}]"),
    ("N232", TABLE + "layers: [{dense: 3}]"),
    ("N233", TABLE + "layers: [{output: 3}, {output: 3}]"),
    ("N240", SERIES + "tbptt: 5\nlayers: [{last_time_step: {lstm: 4}}, {output: 2}]"),
    ("N240", SERIES + "tbptt: 5\nlayers: [{lstm: 4}, global_pooling, {output: 2}]"),
    ("N241", SERIES + "tbptt_fwd_length: 50\nlayers: [{rnn_output: 2}]"),
    ("N242", TABLE + "optimization_algo: lbfgs\n" + OUT),
    ("N243", TABLE + "minimize: false\n" + OUT),
]


@pytest.mark.parametrize(("code", "text"), FAULTS, ids=[code for code, _ in FAULTS])
def test_one_fault_gives_one_message_with_a_remedy(code, text):
    config = netconf.loads(text)
    (problem,) = netconf.validate(config)
    assert problem.code == code
    assert problem.help
    assert netconf.loads(config.to_short()) == config


def test_a_mismatch_names_both_layers_and_suggests_the_size():
    (problem,) = netconf.validate(netconf.loads(FAULTS[0][1]))
    assert problem.message == "layer 1 expects 5 inputs but receives 10"
    assert problem.notes == ("layer 0 produces 10 values",)
    assert (problem.path, problem.help) == (("confs", 1, "layer", "nin"), "set `nin` to 10")


def test_a_fault_inside_a_wrapper_has_its_path():
    (problem,) = netconf.validate(netconf.loads(FAULTS[1][1]))
    assert problem.path == ("confs", 1, "layer", "fwd", "nin")


def test_all_problems_come_at_once_with_errors_first():
    layers = "layers: [{dense: {n_in: 9, n_out: 3}}, {dense: {n_in: 9, n_out: 3}}, {output: 1}]"
    problems = netconf.validate(netconf.loads(TABLE + "dropout: 0.2\n" + layers))
    assert [problem.code for problem in problems] == ["N201", "N201", "N230", "N222"]


def test_a_misspelt_class_gets_the_nearest_name():
    text = netconf.loads(TABLE + OUT).to_json().replace("OutputLayer", "OutputLayr")
    (problem,) = netconf.validate(netconf.loads(text.replace("validateOutputLayr", "validateOutputLayer")))
    assert "org.deeplearning4j.nn.conf.layers.OutputLayer" in problem.help


def test_the_recordings_get_no_noise():
    found = {p.code for path in golden.models("core", "layers", "graph") for p in netconf.validate(netconf.load(path))}
    assert found == {"N223", "N224", "N226", "N227", "N243"}


def test_softmax_may_train_on_squared_error():
    assert netconf.validate(netconf.loads(TABLE + "layers: [{output: {n_out: 3, loss: mse}}]")) == []


def test_an_unsuited_pair_stops_training_but_not_prediction():
    config = netconf.loads(TABLE + "layers: [{output: {n_out: 3, activation: tanh}}]")
    require_runnable(config, training=False)
    with pytest.raises(netconf.NetconfError, match="N230"):
        require_runnable(config, training=True)
    require_runnable(config.replace(validate_output_layer_config=False), training=True)


def test_a_network_without_a_loss_predicts_but_does_not_train():
    config = netconf.loads(TABLE + "layers: [{dense: 3}]")
    require_runnable(config, training=False)
    with pytest.raises(netconf.NetconfError, match=r"error\[N232"):
        require_runnable(config, training=True)
