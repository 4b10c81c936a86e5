"""Small PyTorch networks of the kinds that people export to ONNX."""

import warnings
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

VOCABULARY = 20
MODELS = {}


class Case(NamedTuple):
    build: object
    shapes: list
    # Where the features of the input and of the output lie.
    features: tuple = (1, 1)
    is_text: bool = False


class Net(nn.Module):
    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            self.add_module(name, part)

    def forward(self, x, other=None):
        return self.function(self, x) if other is None else self.function(self, x, other)


def stack(name, shape, layers, **options):
    MODELS[name] = Case(lambda: nn.Sequential(*layers()), [shape], **options)


def net(*shapes, features=(1, 1), is_text=False, **parts):
    def register(function):
        def build():
            return Net(function, **{name: part() for name, part in parts.items()})

        MODELS[function.__name__] = Case(build, shapes, features, is_text)

    return register


def made(kind):
    return lambda *args, **settings: lambda: kind(*args, **settings)


Linear, Conv1d, Conv2d, Embedding = map(made, (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Embedding))
LSTM, GRU, RNN = map(made, (nn.LSTM, nn.GRU, nn.RNN))
IMAGE, SIGNAL, SERIES = (3, 12, 10), (3, 16), (7, 4)
FUNCTIONS = nn.LeakyReLU, nn.ELU, nn.SELU, nn.SiLU, nn.Mish, nn.Softplus, nn.Softsign, nn.Hardtanh, nn.ReLU6, nn.Tanh

stack("mlp", (6,), lambda: [nn.Linear(6, 8), nn.ReLU(), nn.Dropout(), nn.Linear(8, 3)])
stack("normalized", (6,), lambda: [nn.Linear(6, 8), nn.BatchNorm1d(8), nn.PReLU(8), nn.Linear(8, 3), nn.Softmax(1)])
stack("functions", (5,), lambda: [part for function in FUNCTIONS for part in (nn.Linear(5, 5), function())])
stack("gelu", (5,), lambda: [nn.Linear(5, 9), nn.LayerNorm(9), nn.GELU(), nn.Linear(9, 4), nn.GELU("tanh")])
stack("rows_of_pixels", (1, 6, 6), lambda: [nn.Flatten(), nn.Linear(36, 8), nn.Tanh(), nn.Linear(8, 1), nn.Sigmoid()])
stack(
    "pooling",
    (3, 17, 14),
    lambda: [
        *(nn.Conv2d(3, 4, 3, padding=2, dilation=2), nn.MaxPool2d(3, 2, ceil_mode=True), nn.AvgPool2d(3, 1, 1)),
        *(nn.Conv2d(4, 4, 2, padding="same"), nn.AvgPool2d(3, 2, 1, count_include_pad=False), nn.AdaptiveMaxPool2d(1)),
    ],
)
stack(
    "grouped",
    IMAGE,
    lambda: [
        *(nn.Conv2d(3, 6, 3, 2, 1, groups=3), nn.BatchNorm2d(6), nn.Hardswish(), nn.Conv2d(6, 4, 3, groups=2)),
        *(nn.Hardsigmoid(), nn.BatchNorm2d(4), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 2)),
    ],
)
stack(
    "decoder",
    (4,),
    lambda: [
        *(nn.Linear(4, 24), nn.Unflatten(1, (4, 2, 3)), nn.ConvTranspose2d(4, 3, 4, 2, 1), nn.ReLU()),
        *(nn.ConvTranspose2d(3, 2, 3, 2, 1, output_padding=1), nn.Upsample(scale_factor=2), nn.Sigmoid()),
    ],
)
stack("segmentation", IMAGE, lambda: [nn.ReflectionPad2d(1), nn.Conv2d(3, 4, 3), nn.Softmax(1)])
stack(
    "volumes",
    (2, 6, 7, 8),
    lambda: [
        nn.Conv3d(2, 3, 3, padding=1),
        nn.ReLU(),
        nn.BatchNorm3d(3),
        nn.MaxPool3d(2),
        nn.Flatten(),
        nn.Linear(108, 2),
    ],
)
stack(
    "conv1d",
    SIGNAL,
    lambda: [
        *(nn.Conv1d(3, 4, 3, padding=1), nn.ReLU(), nn.BatchNorm1d(4), nn.MaxPool1d(3, 2, 1)),
        *(nn.Conv1d(4, 4, 3, groups=4), nn.AvgPool1d(2), nn.Flatten(), nn.Linear(12, 2)),
    ],
)
stack("autoencoder1d", SIGNAL, lambda: [nn.Conv1d(3, 4, 4, 2, 1), nn.ELU(), nn.ConvTranspose1d(4, 3, 4, 2, 1)])


@net((1, 14, 14), a=Conv2d(1, 4, 3), b=Conv2d(4, 6, 3), out=Linear(24, 10))
def lenet(m, x):
    x = F.max_pool2d(F.relu(m.b(F.max_pool2d(F.relu(m.a(x)), 2))), 2)
    return F.log_softmax(m.out(x.view(x.size(0), -1)), dim=1)


@net(IMAGE, a=Conv2d(3, 4, 3, padding=1), b=Conv2d(4, 4, 3, padding=1), gate=Linear(4, 4), out=Linear(4, 3))
def squeeze_excite(m, x):
    x = m.a((x - torch.tensor([0.4, 0.5, 0.6]).view(1, 3, 1, 1)) / 0.25)
    y = m.b(x.relu())
    return m.out((x + y * m.gate(y.mean((2, 3))).sigmoid()[:, :, None, None]).mean((2, 3)))


@net(IMAGE, down=Conv2d(3, 4, 3, padding=1), middle=Conv2d(4, 4, 3, padding=1), out=Conv2d(8, 1, 1))
def unet(m, x):
    skip = m.down(x).relu()
    up = F.interpolate(m.middle(F.max_pool2d(skip, 2)), scale_factor=2, mode="bilinear", align_corners=True)
    return m.out(torch.cat([skip, up], 1)).sigmoid()


@net(IMAGE, a=Conv2d(3, 8, 1), out=Conv2d(4, 4, 3))
def shuffled(m, x):
    left, right = m.a(x).view(-1, 2, 4, 12, 10).transpose(1, 2).reshape(-1, 8, 12, 10).chunk(2, 1)
    return F.pixel_shuffle(m.out(left * right.sigmoid()), 2)


@net(SIGNAL, a=Conv1d(3, 4, 3, padding=2), b=Conv1d(4, 4, 3, padding=4, dilation=2), out=Linear(4, 1))
def temporal(m, x):
    x = m.a(x)[:, :, :-2].relu()
    return m.out((x + m.b(x)[:, :, :-4])[:, :, -1]).squeeze(-1)


@net(SERIES, features=(2, 1), rnn=LSTM(4, 5, batch_first=True), out=Linear(5, 2))
def last_step(m, x):
    zeros = torch.zeros(1, x.size(0), 5)
    return m.out(m.rnn(x, (zeros, zeros))[0][:, -1])


@net(SERIES, features=(2, 1), rnn=LSTM(4, 5, 2, batch_first=True), out=Linear(5, 2))
def stacked(m, x):
    return m.out(m.rnn(x)[1][0][-1])


@net(SERIES, features=(2, 1), rnn=LSTM(4, 3, 2, batch_first=True, bidirectional=True), out=Linear(6, 2))
def both_ways(m, x):
    last = m.rnn(x)[1][0]
    return m.out(torch.cat([last[-2], last[-1]], 1))


@net(SERIES, features=(2, 2), rnn=RNN(4, 5, 2, "relu", batch_first=True), out=Linear(5, 2))
def simple_rnn(m, x):
    return m.out(m.rnn(x)[0])


@net(SERIES, features=(2, 1), rnn=GRU(4, 5, batch_first=True, bidirectional=True), out=Linear(10, 2))
def gru(m, x):
    return m.out(m.rnn(x)[0].mean(1))


@net(SIGNAL, conv=Conv1d(3, 4, 3), rnn=LSTM(4, 5), out=Linear(5, 2))
def conv_lstm(m, x):
    return m.out(m.rnn(m.conv(x).relu().permute(2, 0, 1))[0][-1])


@net(SERIES, features=(2, 1), rnn=LSTM(4, 5, batch_first=True), score=Linear(5, 1), out=Linear(5, 2))
def attentive(m, x):
    y = m.rnn(x)[0]
    return m.out((m.score(y).softmax(1) * y).sum(1))


@net(
    (9,),
    features=(1, 2),
    is_text=True,
    words=Embedding(VOCABULARY, 4),
    rnn=LSTM(4, 3, batch_first=True, bidirectional=True),
    out=Linear(6, 5),
)
def tagger(m, x):
    return m.out(m.rnn(m.words(x))[0]).softmax(-1)


@net((9,), is_text=True, words=Embedding(VOCABULARY, 4), a=Conv2d(1, 3, (2, 4)), b=Conv1d(4, 3, 3), out=Linear(6, 2))
def text_cnn(m, x):
    x = m.words(x)
    pairs, triples = m.a(x.unsqueeze(1)).relu().squeeze(3), m.b(x.transpose(1, 2))
    return m.out(torch.cat([pairs.max(2).values, triples.amax(2)], 1))


@net((9,), is_text=True, words=Embedding(VOCABULARY, 4), out=Linear(4, 2))
def bag_of_words(m, x):
    return m.out(m.words(x).mean(1))


@net((), (), is_text=True, users=Embedding(VOCABULARY, 4), items=Embedding(VOCABULARY, 4))
def recommender(m, user, item):
    return (m.users(user) * m.items(item)).sum(1, keepdim=True).sigmoid()


@net(IMAGE, (5,), conv=Conv2d(3, 2, 3, 3), code=Linear(29, 4), out=Linear(4, 2))
def several_ends(m, image, row):
    code = m.code(torch.cat([m.conv(image).flatten(1), row], 1))
    return code, m.out(code.relu())


def _published(name):
    import torchvision

    return torchvision.models.get_model(name)


for _name in ("resnet18", "mobilenet_v2"):
    MODELS[_name] = Case(lambda name=_name: _published(name), [(3, 64, 64)])


def inputs_for(name, examples):
    case = MODELS[name]
    shapes = [(examples, *shape) for shape in case.shapes]
    return tuple(torch.randint(VOCABULARY, shape) if case.is_text else torch.randn(shape) for shape in shapes)


def built(name):
    """The network, with the statistics of some batches in its batch normalizations."""
    torch.manual_seed(0)
    model = MODELS[name].build()
    with torch.no_grad():
        for part in model.modules():
            if isinstance(part, nn.modules.batchnorm._BatchNorm | nn.LayerNorm):
                part.momentum = None
                part.weight.uniform_(0.5, 1.5), part.bias.uniform_(-0.5, 0.5)
        model(*inputs_for(name, 8))
    return model.eval()


def export(name, model, path, dynamo, open_batch=True):
    x = inputs_for(name, 2 if open_batch else 1)
    names = [f"x{index}" for index in range(len(x))]
    lengths = {"dynamic_shapes": [{0: "batch"}] * len(x)} if dynamo else {"dynamic_axes": {each: [0] for each in names}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model, x, path, input_names=names, dynamo=dynamo, verbose=False, **lengths if open_batch else {}
        )


def recorded(name, model):
    """Inputs and the network's outputs for them, in DL4J's axes."""
    x = inputs_for(name, 3)
    with torch.no_grad():
        y = model(*x)
    sides = zip((x, y if isinstance(y, tuple) else [y]), MODELS[name].features, strict=True)
    return [
        [np.moveaxis(each.float().numpy().reshape(3, *each.shape[1:] or [1]), axis, 1) for each in arrays]
        for arrays, axis in sides
    ]
