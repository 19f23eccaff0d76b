package com.acme;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

public class Scoring {
    public enum Side { LOW, HIGH }

    private static INDArray kept;
    private final double bias;

    public Scoring() { this(1); }
    public Scoring(double bias) { this.bias = bias; }

    public static INDArray score(INDArray x, double scale) { return x.muli(scale); }
    public INDArray shift(INDArray x) { return x.addi(bias); }
    public static void keep(INDArray x) { kept = x; }
    public static INDArray kept() { return kept; }
    public static Object same(Object value) { return value; }
    public static double[][] table(double[][] rows) { return rows; }
    public static int[] counts(int[] counts) { return counts; }
    public static Side other(Side side) { return side == Side.LOW ? Side.HIGH : Side.LOW; }
    public static Map<String, Object> report(INDArray x) { return Map.of("x", x, "more", List.of(1, "a")); }
    public static int divide(int a, int b) { return a / b; }

    public static List<Object> hasThree(List<Integer> list, Set<Integer> set, Map<Integer, Double> map) {
        double found = map.get(3);
        return List.of(list.contains(3), set.contains(3), found);
    }

    public static boolean roundsUp() { return Nd4j.create(new double[] {0.1}).getDouble(0) > 0.1; }
    public static int[][] grid(int[][] rows) { return rows; }
    public static long[] wide(long[] values) { return values; }
    public static boolean[] flags(boolean[] values) { return values; }
    public static long size(File file) { return file.length(); }
    public static long size(String name) { return -1; }
    public static boolean exists(List<Path> paths) { return paths.stream().allMatch(Files::exists); }

    private static int secret(int x) { return 3 * x; }
    double unlisted() { return bias; }
    private static String width(short[] x) { return "private"; }

    public static void narrow(float x) {}
    public static void narrow(float[] x) {}
    public static String width(double[] x) { return "double"; }
    public static String width(long[] x) { return "long"; }

    public static String kind(char x) { return "char"; }
    public static String kind(CharSequence x) { return "CharSequence"; }
    public static String kind(Side x) { return "enum"; }
    public static String kind(Collection<Object> x) { return "Collection"; }
    public static String kind(long[] x) { return "long[]"; }
    public static String kind(long x) { return "long"; }
    public static String kind(double x) { return "double"; }
    public static String kind(boolean x) { return "boolean"; }
    public static String kind(String x) { return "String"; }
    public static String kind(INDArray x) { return "INDArray"; }
    public static String kind(List<Object> x) { return "List"; }
    public static String kind(String first, int... rest) { return "varargs"; }
}
