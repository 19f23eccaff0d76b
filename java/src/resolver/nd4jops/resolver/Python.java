package nd4jops.resolver;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.util.StringJoiner;

/** The line to the Python process that started this one. A message is fields between tabs. */
final class Python {
    private static final BufferedReader IN = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    private static final PrintStream OUT = new PrintStream(System.out, true, UTF_8);

    private Python() {}

    static synchronized void tell(Object... fields) {
        // The mark sets messages apart from what the JVM itself may print.
        StringJoiner line = new StringJoiner("\t", "nd4jops\t", "\n");
        for (Object field : fields) {
            line.add(String.valueOf(field).replaceAll("[\t\r\n]+", " "));
        }
        OUT.print(line);
    }

    static synchronized String[] ask(Object... fields) {
        tell(fields);
        try {
            String line = IN.readLine();
            if (line == null) {
                throw new IOException("Python has gone");
            }
            return line.split("\t", -1);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
