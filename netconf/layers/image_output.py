"""Layers with a loss over images and volumes."""

from typing import ClassVar

from netconf.activations import Activation, Identity
from netconf.layers.base import (
    LAYERS,
    GradientNormalization,
    NoParamLayer,
    activation_setting,
)
from netconf.layers.convolution import FORMAT
from netconf.layers.output import BaseLossLayer
from netconf.layers.shape_errors import ShapeError
from netconf.layers.window import SpatialLayer
from netconf.losses import L2, Loss
from netconf.schema import setting
from netconf.schema.arrays import Array
from netconf.shapes import (
    Cnn3DFormat,
    CnnFormat,
    Convolutional,
    Convolutional3D,
    InputType,
)


class CnnLossLayer(SpatialLayer, BaseLossLayer, nicknames=("cnn_loss",)):
    """An activation and a loss at every pixel of an image, with no weights."""

    keeps_own = ("activation",)
    takes: ClassVar[type[InputType]] = Convolutional

    activation: Activation = activation_setting(Identity)
    data_format: CnnFormat | None = setting("NCHW", FORMAT, "format")


class Cnn3DLossLayer(SpatialLayer, BaseLossLayer, nicknames=("cnn3d_loss",)):
    """An activation and a loss at every point of a volume, with no weights."""

    keeps_own = ("activation",)
    takes: ClassVar[type[InputType]] = Convolutional3D

    activation: Activation = activation_setting(Identity)
    data_format: Cnn3DFormat | None = setting("NCDHW", FORMAT)


class Yolo2OutputLayer(
    SpatialLayer, NoParamLayer, java_class=LAYERS + "objdetect.Yolo2OutputLayer", nicknames=("yolo2_output",)
):
    """The loss of YOLOv2. Each box takes 5 channels for its place and confidence, and one for each class."""

    takes: ClassVar[type[InputType]] = Convolutional
    is_output = True

    bounding_boxes: Array = setting(..., "The width and height of each prior box, in cells of the grid.")
    lambda_coord: float = setting(5.0, "The weight of errors in place and size.")
    lambda_no_obj: float = setting(0.5, "The weight of confidence where there is no object.")
    loss_position_scale: Loss = setting(L2.model_construct(), "The loss for place and size.")
    loss_class_predictions: Loss = setting(L2.model_construct(), "The loss for classes.")
    data_format: CnnFormat | None = setting("NCHW", FORMAT, "format")

    @property
    def clipping(self) -> tuple[GradientNormalization, float]:
        return "None", 1.0

    def output_type(self, input: InputType) -> InputType:
        boxes, channels = len(self.bounding_boxes.data) // 2, self.accept(input).features
        if channels is not None and (not boxes or channels % boxes or channels // boxes <= 5):
            problem = f"receives {channels} channels, which is not {boxes} boxes times (5 + the number of classes)"
            raise ShapeError("N201", problem, "change `nout` of the layer before", ("boundingBoxes",))
        return input
