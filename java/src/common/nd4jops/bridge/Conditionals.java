package nd4jops.bridge;

import java.lang.reflect.Method;
import org.nd4j.linalg.indexing.conditions.Condition;
import org.nd4j.linalg.indexing.conditions.Conditions;

/** Finds ND4J's conditions by name, since each version has a different set. */
public final class Conditionals {
    private Conditionals() {}

    public static Condition named(String name, double value) {
        // The current version also gives each comparison a form with no value.
        for (Class<?>[] types : new Class<?>[][] {{Number.class}, {double.class}, {}}) {
            try {
                Method factory = Conditions.class.getMethod(name, types);
                return (Condition) (types.length == 0 ? factory.invoke(null) : factory.invoke(null, value));
            } catch (NoSuchMethodException otherForm) {
                continue;
            } catch (ReflectiveOperationException failure) {
                throw new IllegalStateException(failure);
            }
        }
        throw new Refusal(Refusal.Kind.UNSUPPORTED,
                "this ND4J version has no Conditions." + name + ". Pass backend=\"native\".");
    }
}
