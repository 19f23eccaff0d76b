package com.acme;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Methods of the kinds that teams rewrite in Python. */
public class Production {
    public static INDArray standardize(INDArray x) {
        return x.subRowVector(x.mean(0)).divRowVector(x.std(false, 0).add(1e-8));
    }

    public static double[] spread(double[][] x) {
        double[] spreads = new double[x[0].length];
        for (int j = 0; j < spreads.length && x.length > 1; j++) {
            int column = j;
            double mean = Arrays.stream(x).mapToDouble(row -> row[column]).average().getAsDouble();
            double squares = Arrays.stream(x).mapToDouble(row -> Math.pow(row[column] - mean, 2)).sum();
            spreads[j] = Math.sqrt(squares / (x.length - 1));
        }
        return spreads;
    }

    public static INDArray softmax(INDArray x) {
        return Transforms.softmax(x);
    }

    public static INDArray flag(INDArray x) {
        return x.gt(0.35).castTo(DataType.INT32).sum(1);
    }

    public static INDArray unit(INDArray x) {
        return x.divColumnVector(Transforms.max(x.norm2(1), 1e-6));
    }

    public static INDArray maskedMean(INDArray x, INDArray mask) {
        return x.mul(mask).sum(1).div(mask.sum(1));
    }

    public static double loss(INDArray x) {
        return Transforms.log(Transforms.sigmoid(x.castTo(DataType.FLOAT)).add(1e-7)).meanNumber().doubleValue();
    }

    public static INDArray flatten(INDArray x) {
        return x.dup('f').reshape('f', new long[] {x.length()});
    }

    public static long[] round(double[] x) {
        return Arrays.stream(x).mapToLong(Math::round).toArray();
    }

    public static Map<String, long[]> divide(long[] x, long by) {
        Map<String, long[]> both = new LinkedHashMap<>();
        both.put("quotient", Arrays.stream(x).map(one -> one / by).toArray());
        both.put("remainder", Arrays.stream(x).map(one -> one % by).toArray());
        return both;
    }

    public static int lastBest(double[] x) {
        int best = 0;
        for (int i = 1; i < x.length; i++) {
            best = x[i] >= x[best] ? i : best;
        }
        return best;
    }

    public static double[] smooth(double[] x, double alpha) {
        double[] smoothed = x.clone();
        for (int i = 1; i < x.length; i++) {
            smoothed[i] = alpha * x[i] + (1 - alpha) * smoothed[i - 1];
        }
        return smoothed;
    }

    public static double[] fill(double[] x) {
        return Arrays.stream(x).map(one -> Double.isNaN(one) ? 0 : one).toArray();
    }

    public static INDArray fragile(INDArray x) {
        if (x.maxNumber().doubleValue() > 100) {
            Runtime.getRuntime().halt(3);
        }
        if (x.minNumber().doubleValue() < -100) {
            throw new IllegalStateException("too low");
        }
        return x;
    }
}
