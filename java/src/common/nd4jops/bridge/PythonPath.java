package nd4jops.bridge;

import java.io.File;
import java.nio.file.Path;

/** A path from Python, whose working folder may no longer be the JVM's. */
final class PythonPath implements Pending {
    private final String given;
    private final String absolute;

    PythonPath(String given, String absolute) {
        this.given = given;
        this.absolute = absolute;
    }

    @Override
    public Object as(Class<?> type, Overloads.Fit fit) {
        if (type == File.class) {
            return new File(absolute);
        }
        // A String comes last.
        fit.cost += type == Path.class ? 1 : 2;
        return type == Path.class ? Path.of(absolute) : type.isAssignableFrom(String.class) ? usual() : null;
    }

    @Override
    public Object usual() {
        return new File(given).getAbsoluteFile().equals(new File(absolute)) ? given : absolute;
    }
}
