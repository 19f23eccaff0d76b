package com.acme;

import java.util.List;
import java.util.Map;
import org.nd4j.linalg.api.ndarray.INDArray;

public class Scoring {
    public enum Side { LOW, HIGH }

    private static INDArray kept;
    private final double bias;

    public Scoring() { this(1); }
    public Scoring(double bias) { this.bias = bias; }

    public static INDArray score(INDArray x, double scale) { return x.muli(scale); }
    public INDArray shift(INDArray x) { return x.addi(bias); }
    public static Scoring make() { return new Scoring(); }
    public static void keep(INDArray x) { kept = x; }
    public static INDArray kept() { return kept; }
    public static Object same(Object value) { return value; }
    public static double[][] table(double[][] rows) { return rows; }
    public static int[] counts(int[] counts) { return counts; }
    public static Side other(Side side) { return side == Side.LOW ? Side.HIGH : Side.LOW; }
    public static Map<String, Object> report(INDArray x) { return Map.of("x", x, "more", List.of(1, "a")); }
    public static int divide(int a, int b) { return a / b; }

    public static String kind(long x) { return "long"; }
    public static String kind(double x) { return "double"; }
    public static String kind(boolean x) { return "boolean"; }
    public static String kind(String x) { return "String"; }
    public static String kind(INDArray x) { return "INDArray"; }
    public static String kind(List<Object> x) { return "List"; }
    public static String kind(String first, int... rest) { return "varargs"; }
}
