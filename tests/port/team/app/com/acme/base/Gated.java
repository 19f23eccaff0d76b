package com.acme.base;

import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.IMax;
import org.nd4j.linalg.indexing.conditions.Condition;

/** The best score among the elements that pass a gate. */
public abstract class Gated extends IMax {
    public enum Ties { FIRST, LAST }

    private static final double EPS = 0.25;

    protected final Condition gate;
    private final Ties ties;

    protected Gated(INDArray x, Condition gate, Ties ties) {
        super(x);
        this.gate = gate;
        this.ties = ties;
    }

    protected abstract double score(double x);

    @Override
    public double op(double x) {
        return score(x) + EPS;
    }

    @Override
    public int update(double accum, int accumIdx, double x, int xIdx) {
        if (!gate.apply(x)) {
            return accumIdx;
        }
        return accumIdx < 0 || op(x) > accum || ties == Ties.LAST && op(x) == accum ? xIdx : accumIdx;
    }
}
