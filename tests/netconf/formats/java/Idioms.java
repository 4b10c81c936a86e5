// Every method without parameters builds a network. This file compiles under DL4J 0.9.1 and all later releases.
import static org.nd4j.linalg.activations.Activation.*;
import static org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction.MSE;

import java.util.*;
import org.deeplearning4j.nn.api.OptimizationAlgorithm;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.distribution.*;
import org.deeplearning4j.nn.conf.graph.*;
import org.deeplearning4j.nn.conf.graph.rnn.*;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.variational.*;
import org.deeplearning4j.nn.conf.preprocessor.*;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.impl.ActivationLReLU;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.lossfunctions.impl.LossMCXENT;

public class Idioms {
    static final int SIDE = 28, CLASSES = 0b1010;
    static final long SEED = 1L << 40;
    static final float RATE = 0.01f;
    static final int[] WIDTHS = {SIDE * 2, SIDE / 3, -7 / 2 + 9};
    static final Map<String, Integer> SIZES = new HashMap<>();

    static {
        SIZES.put("hidden", 0x10);
    }

    enum Size { SMALL, LARGE }

    static NeuralNetConfiguration.Builder base() { return base(SEED); }

    static NeuralNetConfiguration.Builder base(long seed) { return new NeuralNetConfiguration.Builder().seed(seed); }

    static OutputLayer head(int... sizes) {
        return new OutputLayer.Builder(LossFunction.MCXENT).activation(SOFTMAX).nOut(sizes[sizes.length - 1]).build();
    }

    static Layer dense(int width) { return new DenseLayer.Builder().nOut(width).build(); }

    public static Object defaults() {
        return base().list()
                .layer(0, new DenseLayer.Builder().nIn(4).nOut(3).build())
                .layer(1, new OutputLayer.Builder(LossFunction.XENT).nIn(3).nOut(1).activation(SIGMOID).build())
                .build();
    }

    public static Object outputActivation() {
        return base().activation(TANH).list()
                .layer(0, new EmbeddingLayer.Builder().nIn(40).nOut(3).build())
                .layer(1, new OutputLayer.Builder(MSE).nOut(2).build())
                .build();
    }

    public static Object constants() {
        int hidden = (int) Math.ceil(Math.sqrt(SIDE * Sizes.SCALE)) + SIZES.get("hidden") % 5;
        hidden += Integer.parseInt("3");
        double penalty = 1 / 2 + 1e-4 * RATE;
        return base(Sizes.Inner.SEED).updater(new Nesterovs(RATE, 0.8)).biasInit(penalty).weightInit(WeightInit.RELU)
                .optimizationAlgo(OptimizationAlgorithm.LBFGS).miniBatch(SIDE < 3 || hidden > 100).list()
                .layer(0, new DenseLayer.Builder().name("h" + hidden + 'x').nIn(SIDE * SIDE).nOut(hidden).build())
                .layer(1, head(1, 2, CLASSES))
                .build();
    }

    public static Object loops() {
        NeuralNetConfiguration.ListBuilder list = base().activation(new ActivationLReLU(0.2)).list();
        int index = 0;
        for (int width : WIDTHS) list.layer(index++, dense(width));
        outer:
        for (int i = 0; ; i++) {
            for (int j = 0; j < 5; j++) {
                if (j == 1) continue outer;
                if (i == 2) break outer;
                list = list.layer(index++, dense(i + 2));
            }
        }
        int width = 8;
        do {
            list.layer(index, dense(width));
            ++index;
        } while ((width >>= 1) > 2);
        list.layer(index, head(3));
        list.setInputType(InputType.feedForward(5));
        return list.build();
    }

    public static Object collections() {
        List<Layer> layers = new ArrayList<>();
        for (int width : Arrays.asList(4, 5)) layers.add(dense(width));
        layers.add(head(layers.size()));
        Layer[] array = new Layer[layers.size()];
        for (int i = 0; i < array.length; i++) array[i] = layers.get(i);
        return base().list(array).setInputType(InputType.feedForward(3)).build();
    }

    public static Object branches() {
        DenseLayer.Builder layer = new DenseLayer.Builder().nIn(2);
        Size size = Size.LARGE;
        switch (size) {
            case SMALL: layer.nOut(2); break;
            case LARGE: layer.nOut(20);
            default: layer.activation("a".equals("b") ? RELU : Activation.fromString("elu"));
        }
        try {
            if (size != Size.SMALL) layer.dropOut(0.5); else layer.dropOut(0.9);
        } catch (RuntimeException problem) {
            layer.nOut(1);
        }
        return base().list().layer(1, head(2)).layer(0, layer.build()).build();
    }

    static class Factory extends Sizes {
        private final int width;

        Factory(int width) { this.width = width * SCALE; }

        MultiLayerConfiguration make() {
            return base().list(new DenseLayer.Builder().nIn(3).nOut(this.width).build(), head(twice(width))).build();
        }
    }

    public static Object objects() { return new Factory(5).make(); }

    public static Object images() {
        return base().convolutionMode(ConvolutionMode.Same).updater(Updater.ADAM).l2(5e-4).l1Bias(0.1).list()
                .layer(0, new ConvolutionLayer.Builder(5, 3).nIn(1).stride(1, 1).nOut(4).build())
                .layer(1, new BatchNormalization.Builder(0.8, true).eps(1e-3).build())
                .layer(2, new SubsamplingLayer.Builder(SubsamplingLayer.PoolingType.AVG, new int[] {2, 2}).build())
                .layer(3, new LocalResponseNormalization.Builder(1, 1e-3, 0.5).build())
                .layer(4, new ZeroPaddingLayer.Builder(1, 2).build())
                .layer(5, new ConvolutionLayer.Builder(new int[] {3, 3}, new int[] {2, 2}, new int[] {1, 1})
                        .convolutionMode(ConvolutionMode.Truncate).nOut(2).l2(0.1).build())
                .layer(6, new ActivationLayer.Builder().activation(RELU).build())
                .layer(7, new DropoutLayer.Builder(0.7).build())
                .layer(8, dense(7))
                .layer(9, head(CLASSES))
                .setInputType(InputType.convolutionalFlat(SIDE, SIDE, 1))
                .build();
    }

    public static Object pooledImages() {
        return base().list()
                .layer(0, new ConvolutionLayer.Builder().kernelSize(2, 2).nOut(4).build())
                .layer(1, new SubsamplingLayer.Builder(new int[] {3, 3}, new int[] {2, 2}, new int[] {1, 1}).build())
                .layer(2, new GlobalPoolingLayer.Builder(PoolingType.AVG).build())
                .layer(3, new LossLayer.Builder(MSE).build())
                .setInputType(InputType.convolutional(9, 9, 3))
                .build();
    }

    public static Object noInputType() {
        return base().list()
                .layer(0, new ConvolutionLayer.Builder(3, 3).nIn(1).nOut(2).build())
                .layer(1, new OutputLayer.Builder(MSE).activation(IDENTITY).nIn(8).nOut(1).build())
                .inputPreProcessor(0, new FeedForwardToCnnPreProcessor(4, 4, 1))
                .inputPreProcessor(1, new CnnToFeedForwardPreProcessor(2, 2, 2))
                .build();
    }

    public static Object sequences() {
        return base().updater(new RmsProp(0.3)).dropOut(0.8).weightInit(WeightInit.XAVIER_UNIFORM)
                .gradientNormalization(GradientNormalization.ClipElementWiseAbsoluteValue)
                .gradientNormalizationThreshold(0.5).list()
                .layer(0, new GravesLSTM.Builder().nIn(3).nOut(4).forgetGateBiasInit(2).dropOut(0).build())
                .layer(1, dense(5))
                .layer(2, new LSTM.Builder().nOut(4).gateActivationFunction("hardsigmoid").updater(Updater.NONE).build())
                .layer(3, new GravesBidirectionalLSTM.Builder().nOut(2).build())
                .layer(4, new RnnOutputLayer.Builder(new LossMCXENT(Nd4j.create(new double[] {1, 0.5})))
                        .activation(SOFTMAX).nOut(2).build())
                .backpropType(BackpropType.TruncatedBPTT).tBPTTForwardLength(7).tBPTTBackwardLength(7)
                .build();
    }

    public static Object windows() {
        return base().list()
                .layer(0, new Convolution1DLayer.Builder(3, 2).nOut(4).build())
                .layer(1, new Subsampling1DLayer.Builder(SubsamplingLayer.PoolingType.MAX, 2, 2).build())
                .layer(2, new GlobalPoolingLayer.Builder().build())
                .layer(3, head(2))
                .setInputType(InputType.recurrent(3, 20))
                .build();
    }

    public static Object wrongSize() {
        return base().list()
                .layer(0, new DenseLayer.Builder().nIn(4).nOut(3).build())
                .layer(1, new OutputLayer.Builder(MSE).activation(IDENTITY).nIn(30).nOut(1).build())
                .build();
    }

    public static Object distributions() {
        return base().dist(new NormalDistribution(0, 0.1)).list()
                .layer(0, new AutoEncoder.Builder(0.2).nIn(4).nOut(3).dist(new UniformDistribution(-1, 1)).build())
                .layer(1, new DenseLayer.Builder().nOut(3).weightInit(WeightInit.ZERO).build())
                .layer(2, new VariationalAutoencoder.Builder().encoderLayerSizes(5).decoderLayerSizes(4, 5).nOut(2)
                        .pzxActivationFunction(IDENTITY).dist(new GaussianDistribution(0, 2)).weightInit(WeightInit.RELU)
                        .reconstructionDistribution(new BernoulliReconstructionDistribution(SIGMOID)).build())
                .layer(3, new CenterLossOutputLayer.Builder(MSE).lambda(0.1).nOut(2).build())
                .build();
    }

    static String block(ComputationGraphConfiguration.GraphBuilder graph, int number, String input) {
        String name = String.format("block%d", number);
        graph.addLayer(name, dense(4), input).addVertex(name + "+", new ElementWiseVertex(ElementWiseVertex.Op.Add), name, input);
        return name + "+";
    }

    public static Object graph() {
        ComputationGraphConfiguration.GraphBuilder graph = base().updater(new Adam(0.01, 0.8, 0.9, 1e-6)).graphBuilder()
                .addInputs("table", "series").setInputTypes(InputType.feedForward(4), InputType.recurrent(2))
                .addLayer("cell", new LSTM.Builder().nOut(3).build(), "series")
                .addVertex("last", new LastTimeStepVertex("series"), "cell")
                .addVertex("part", new SubsetVertex(0, 1), "last");
        String last = "table";
        for (int i = 0; i < 2; i++) last = block(graph, i, last);
        return graph.addLayer("out", head(2), new String[] {last, "part"}).setOutputs("out").build();
    }

    public static Object graphWithoutTypes() {
        return base().graphBuilder().addInputs("in")
                .addLayer("cell", new GravesLSTM.Builder().nIn(2).nOut(3).build(), "in")
                .addLayer("dense", new DenseLayer.Builder().nIn(3).nOut(3).build(), new RnnToFeedForwardPreProcessor(), "cell")
                .addLayer("out", new RnnOutputLayer.Builder(MSE).activation(IDENTITY).nIn(3).nOut(1).build(), "dense")
                .inputPreProcessor("out", new FeedForwardToRnnPreProcessor())
                .setOutputs("out").build();
    }
}
