package nd4jops.bridge;

import java.util.Arrays;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** A NumPy array for an ND4J that holds one float type, and so could not carry it to an {@code int[]} or a {@code double[]}. */
final class Numbers implements Pending {
    private final String given;
    private final int[] shape;
    /** In C order: the bits of doubles, or else integers. */
    private final long[] words;
    private INDArray array;

    Numbers(String given, long[] shape, long address) {
        this.given = given;
        this.shape = Arrays.stream(shape).mapToInt(Math::toIntExact).toArray();
        this.words = Primitives.words(address, Arrays.stream(this.shape).reduce(1, Math::multiplyExact));
    }

    @Override
    public Object as(Class<?> type, Overloads.Fit fit) {
        if (!type.isArray()) {
            return type.isAssignableFrom(INDArray.class) && words.length > 0 ? usual() : null;
        }
        fit.cost += Primitives.cost(given, type);
        return Primitives.of(given, shape, type, this::doubles, () -> words);
    }

    /** In the JVM's own float type, as Java's {@code Nd4j.create} makes it. These versions have no empty array. */
    @Override
    public Object usual() {
        if (words.length == 0) {
            throw new Refusal(Refusal.Kind.UNSUPPORTED, "this ND4J cannot hold an array of 0 elements. Use 1.0.0-M2.1.");
        }
        if (array == null) {
            array = Nd4j.create((double[]) Primitives.floats(doubles(), given, double.class),
                    shape.length < 2 ? new int[] {1, words.length} : shape, 'c');
            Pins.pin(new Object(), null, (long) words.length * array.data().getElementSize());
        }
        return array;
    }

    private double[] doubles() {
        boolean holdsFloats = Primitives.FLOATS.contains(given);
        return Arrays.stream(words).mapToDouble(word -> holdsFloats ? Double.longBitsToDouble(word) : word).toArray();
    }

    @Override
    public String toString() {
        return words.length == 0 ? "an array of 0 elements, which no INDArray of this version is" : "an array of rank " + shape.length;
    }
}
