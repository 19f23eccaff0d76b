package com.acme.util;

import com.acme.units.*;
import java.util.List;

public final class Numbers implements Limits {
    public static final double[] WEIGHTS = {1, 0.5, half(SCALE)};
    private static final List<String> UNUSED = List.of("x");
    private static final double EPS = 1e-3;

    /** Holds x within the limits. */
    public static double clamp(double x) {
        return Math.max(-TOP, Math.min(x, TOP)) + EPS;
    }

    public static int clamp(int i) {
        return Math.floorMod(i, WEIGHTS.length);
    }

    private static double half(double x) {
        return x / 2;
    }

    public static final class Curves {
        public static double bent(double x, Unit unit) {
            return unit == Unit.SQUARED ? x * half(x) : x;
        }
    }
}
