// The API of DL4J 1.0.0-beta7 and later.
import java.util.*;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.constraint.*;
import org.deeplearning4j.nn.conf.distribution.*;
import org.deeplearning4j.nn.conf.dropout.*;
import org.deeplearning4j.nn.conf.graph.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.convolutional.Cropping2D;
import org.deeplearning4j.nn.conf.layers.misc.*;
import org.deeplearning4j.nn.conf.layers.recurrent.*;
import org.deeplearning4j.nn.conf.weightnoise.*;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.schedule.*;

public class New {
    static NeuralNetConfiguration.Builder base() { return new NeuralNetConfiguration.Builder().seed(1); }

    static MultiLayerConfiguration finish(NeuralNetConfiguration.Builder settings, DenseLayer.Builder first) {
        return settings.list().layer(first.units(3).build()).layer(new OutputLayer.Builder().nOut(2).build())
                .inputType().feedForward(4).build();
    }

    public static Object momentum() {
        return finish(base().updater(new Nesterovs(0.005)).dataType(DataType.DOUBLE), new DenseLayer.Builder().hasLayerNorm(true));
    }

    public static Object weightDecay() {
        return finish(base().l2(0.5).weightDecay(0.1).l1(0.2).weightDecayBias(0.3, false), new DenseLayer.Builder().l1(0.4));
    }

    public static Object penaltyOff() {
        return finish(base().l2(0.5).dropOut(new GaussianNoise(0.2)), new DenseLayer.Builder().l2(0).dropOut(0));
    }

    public static Object schedules() {
        var rates = new MapSchedule.Builder(ScheduleType.EPOCH).add(0, 0.1).add(5, 0.01).build();
        return finish(base().updater(new Nesterovs(rates)).biasUpdater(Adam.builder().beta1(0.5).build()),
                new DenseLayer.Builder().updater(new Sgd(new CycleSchedule(ScheduleType.ITERATION, 0.1, 25)))
                        .biasUpdater(new AdaGrad(new MapSchedule(ScheduleType.ITERATION, Map.of(0, 0.5)), 1e-3))
                        .dropOut(new Dropout(new StepSchedule(ScheduleType.EPOCH, 0.9, 0.5, 2))));
    }

    public static Object constraints() {
        return finish(base().constrainWeights(new MaxNormConstraint(2, 1)).constrainAllParameters(new UnitNormConstraint(0))
                .weightNoise(new DropConnect(0.9)).weightInit(new TruncatedNormalDistribution(0, 1)),
                new DenseLayer.Builder().constrainBias(new NonNegativeConstraint())
                        .constrainAllParameters(new MinMaxNormConstraint(0.1, 1, 0.5, 1)));
    }

    public static Object lostSchedule() {
        ISchedule rates = new ExponentialSchedule(ScheduleType.EPOCH, 0.1, 0.5);
        return finish(base().updater(new AdaGrad(rates)), new DenseLayer.Builder().updater(new Sgd.Builder().learningRateSchedule(rates).build()));
    }

    public static Object setters() {
        DenseLayer.Builder first = new DenseLayer.Builder();
        first.setHasBias(false);
        MultiLayerConfiguration made = finish(base(), first);
        made.setTbpttFwdLength(9);
        return made;
    }

    public static Object wrappers() {
        return base().activation(Activation.TANH).l2(0.1).dropOut(0.9).list()
                .layer(new EmbeddingSequenceLayer.Builder().nIn(50).nOut(4).build())
                .layer(new Bidirectional(Bidirectional.Mode.ADD, new LSTM.Builder().name("lost").nOut(3).l1(0.2).build()))
                .layer(new FrozenLayer(new SimpleRnn.Builder().nOut(3).weightInitRecurrent(WeightInit.IDENTITY)
                        .constrainRecurrent(new NonNegativeConstraint()).build()))
                .layer(new SelfAttentionLayer.Builder().nOut(4).nHeads(2).projectInput(true).build())
                .layer(new LearnedSelfAttentionLayer.Builder().nIn(4).nOut(4).nHeads(1).nQueries(2).build())
                .layer(new LastTimeStep(new LSTM.Builder().name("last").nOut(2).build()))
                .layer(new OutputLayer.Builder().nOut(2).build())
                .setInputType(InputType.recurrent(1)).build();
    }

    public static Object wrappedDecay() {
        return base().weightDecay(0.1).constrainWeights(new MaxNormConstraint(2, 1)).list()
                .layer(new Bidirectional(new LSTM.Builder().nOut(3).build()))
                .layer(new FrozenLayer(new SimpleRnn.Builder().nOut(3).build()))
                .layer(new FrozenLayerWithBackprop(new SimpleRnn.Builder().nOut(3).build()))
                .layer(new SelfAttentionLayer.Builder().nOut(4).nHeads(2).projectInput(true).build())
                .layer(new LastTimeStep(new LSTM.Builder().nOut(2).build()))
                .layer(new OutputLayer.Builder().nOut(2).build())
                .setInputType(InputType.recurrent(1)).build();
    }

    public static Object images() {
        return base().graphBuilder().addInputs("in").setInputTypes(InputType.convolutional(8, 8, 2))
                .appendLayer("a", new SeparableConvolution2D.Builder(3, 3).depthMultiplier(2).nOut(4).build())
                .appendLayer("b", new Upsampling2D.Builder(2).build())
                .appendLayer("c", new Cropping2D(1, 2))
                .appendLayer("d", new Convolution2D.Builder().kernelSize(1, 1).nOut(2).build())
                .layer("e", new Deconvolution2D.Builder(1, 1).nOut(2).build(), "c")
                .addVertex("f", new MergeVertex(), "d", "e")
                .appendLayer("g", new BatchNormalization())
                .appendLayer("h", new ActivationLayer(Activation.RELU))
                .appendLayer("out", new CnnLossLayer.Builder(LossFunction.XENT).build())
                .setOutputs("out").build();
    }

    public static Object denseAfterWindow() {
        MultiLayerConfiguration made = base().list()
                .layer(new Convolution1DLayer.Builder(2).nOut(3).build())
                .layer(new DenseLayer.Builder().nOut(4).build())
                .layer(new RnnOutputLayer.Builder().nOut(2).build())
                .setInputType(InputType.recurrent(5, 3)).build();
        ((BaseLayer) made.getConf(0).getLayer()).setBiasInit(0.5);
        return made;
    }

    public static Object switchExpression() {
        int width = switch ("b") { case "a" -> 1; case "b", "c" -> { yield 7; } default -> 9; };
        return finish(base().gradientNormalizationThreshold(width), new DenseLayer.Builder());
    }
}
