// The API of DL4J 0.9.1.
import java.util.*;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.distribution.*;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.lossfunctions.LossFunctions;

public class Old {
    static Object finish(NeuralNetConfiguration.Builder settings, DenseLayer.Builder first) {
        return settings.seed(6).list()
                .layer(0, first.nIn(4).nOut(3).build())
                .layer(1, new OutputLayer.Builder(LossFunctions.LossFunction.NEGATIVELOGLIKELIHOOD)
                        .activation("softmax").nIn(3).nOut(2).build())
                .pretrain(false).backprop(true).build();
    }

    public static Object classic() {
        return finish(new NeuralNetConfiguration.Builder().iterations(3).activation("leakyrelu").learningRate(0.006)
                .updater(Updater.NESTEROVS).momentum(0.8).regularization(true).l2(1e-4).l1Bias(0.2),
                new DenseLayer.Builder().l1(0.1).momentum(0.5).learningRate(0.2));
    }

    public static Object penaltyOff() {
        return finish(new NeuralNetConfiguration.Builder().l2(0.1).dropOut(0.5).biasLearningRate(0.02),
                new DenseLayer.Builder().dropOut(0).weightInit(WeightInit.DISTRIBUTION));
    }

    public static Object updaters() {
        return finish(new NeuralNetConfiguration.Builder().updater(Updater.RMSPROP).weightInit(WeightInit.DISTRIBUTION).rmsDecay(0.9).epsilon(1e-4)
                .dist(new UniformDistribution(0, 1)).useDropConnect(true).dropOut(0.6).adamMeanDecay(0.7),
                new DenseLayer.Builder().updater(new Adam(0.001, 0.8, 0.9, 1e-7)).adamVarDecay(0.99));
    }

    public static Object moreUpdaters() {
        return finish(new NeuralNetConfiguration.Builder().updater(Updater.ADADELTA).rho(0.5).epsilon(0.1),
                new DenseLayer.Builder().updater(Updater.NADAM).learningRate(0.3));
    }

    public static Object tables() {
        Map<Integer, Double> rates = new HashMap<>();
        NeuralNetConfiguration.Builder settings = new NeuralNetConfiguration.Builder().learningRateSchedule(rates)
                .learningRateDecayPolicy(LearningRatePolicy.Schedule).updater(new Nesterovs(0.7))
                .momentumAfter(Collections.singletonMap(3, 0.9));
        for (int i = 1; i < 3; i++) rates.put(100 * i, 0.01 / i);
        return finish(settings, new DenseLayer.Builder());
    }

    public static Object policy() {
        return finish(new NeuralNetConfiguration.Builder().learningRateDecayPolicy(LearningRatePolicy.Step)
                .lrPolicyDecayRate(0.1).lrPolicySteps(1000).updater(Updater.ADAGRAD), new DenseLayer.Builder());
    }
}
