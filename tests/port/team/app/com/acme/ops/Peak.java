package com.acme.ops;

import static com.acme.util.Numbers.clamp;

import com.acme.base.Gated;
import com.acme.units.Unit;
import com.acme.util.Numbers;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.indexing.conditions.And;
import org.nd4j.linalg.indexing.conditions.Condition;
import org.nd4j.linalg.indexing.conditions.Conditions;
import org.nd4j.linalg.indexing.conditions.Not;

/** Its parent, its helpers and its constants are in other packages, under two roots. */
public class Peak extends Gated {
    private static final double EPS = 2;
    private static final Condition SILENT = Conditions.equals(0);

    public Peak(INDArray x) {
        this(x, Conditions.greaterThanOrEqual(0.1));
    }

    public Peak(INDArray x, Condition gate) {
        super(x, new And(gate, new Not(Conditions.isInfinite())), Ties.LAST);
    }

    @Override
    protected double score(double x) {
        double half = Numbers.WEIGHTS[clamp((int) x)];
        double bent = com.acme.util.Numbers.Curves.bent(clamp(x), Unit.SQUARED);
        return SILENT.apply(x) ? -EPS : bent * half + com.acme.units.Limits.SCALE;
    }
}
