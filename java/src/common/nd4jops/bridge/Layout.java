package nd4jops.bridge;

import java.util.LinkedHashMap;
import java.util.Map;

/** How an array lies in memory. Strides count elements, and none is negative. */
public final class Layout {
    public final String type;
    public final long[] shape;
    public final long[] strides;

    public Layout(String type, long[] shape, long[] strides) {
        this.type = type;
        this.shape = shape;
        this.strides = strides;
    }

    public long size() {
        long size = 1;
        for (long extent : shape) {
            size *= extent;
        }
        return size;
    }

    /** The number of elements from the first to the last, gaps included. */
    public long span() {
        long span = 1;
        for (int axis = 0; axis < shape.length; axis++) {
            span += (shape[axis] - 1) * strides[axis];
        }
        return size() == 0 ? 0 : span;
    }

    /** ND4J's order: 'f' only for an array that is dense in Fortran order and not in C order. */
    public char order() {
        return isDense(false) && !isDense(true) ? 'f' : 'c';
    }

    private boolean isDense(boolean isRowMajor) {
        long expected = 1;
        for (int i = 0; i < shape.length; i++) {
            int axis = isRowMajor ? shape.length - 1 - i : i;
            if (shape[axis] != 1 && strides[axis] != expected) {
                return false;
            }
            expected *= shape[axis];
        }
        return true;
    }

    Map<String, Object> toJson() {
        Map<String, Object> json = new LinkedHashMap<>();
        json.put("type", type);
        json.put("shape", shape);
        json.put("strides", strides);
        return json;
    }
}
