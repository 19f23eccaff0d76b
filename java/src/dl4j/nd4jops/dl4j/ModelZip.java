package nd4jops.dl4j;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import nd4jops.bridge.ArrayBridge;
import nd4jops.bridge.Refusal;
import nd4jops.modern.Dialect;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.serde.JsonMappers;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** Reads a DL4J model zip. Loading this class lets DL4J find every class that the bridge can. */
public final class ModelZip {
    private static final ClassLoader LOADER = ArrayBridge.started().loader();
    private static final String CONFIGURATION = "configuration.json";
    private static final Pattern NAMED_CLASS = Pattern.compile("\"@class\"\\s*:\\s*\"([^\"]+)\"");
    /** How a graph from before 1.0 says that it has no dropout, which DL4J now rejects. */
    private static final Pattern NO_DROPOUT = Pattern.compile("\"dropOut\"\\s*:\\s*0\\.0\\s*,");

    static {
        // Otherwise Jackson asks the calling thread's loader, which is ours only inside the bridge.
        for (String place : List.of("config", "common.config")) { // It has moved between versions.
            Dialect.setLoader("org.deeplearning4j." + place + ".DL4JClassLoading", "setDl4jClassloader", LOADER);
        }
        for (ObjectMapper mapper : List.of(JsonMappers.getMapper(), JsonMappers.getMapperYaml())) {
            mapper.setTypeFactory(mapper.getTypeFactory().withClassLoader(LOADER));
        }
    }

    private ModelZip() {}

    /** With its updater's state, so that training goes on from where it stopped. */
    static Model restore(File file) throws IOException {
        try (ZipFile zip = new ZipFile(file)) {
            String json = new String(read(zip, zip.getEntry(CONFIGURATION)), StandardCharsets.UTF_8);
            try {
                return restore(file, zip, json, true);
            } catch (IOException | RuntimeException failure) {
                requireClasses(file, json);
                // An old version's updater may not load, and is no loss to running the network.
                return restore(file, zip, json, false);
            }
        }
    }

    private static Model restore(File file, ZipFile zip, String json, boolean withUpdater) throws IOException {
        if (!json.contains("\"networkInputs\"")) {
            return ModelSerializer.restoreMultiLayerNetwork(file, withUpdater);
        }
        Matcher noDropout = NO_DROPOUT.matcher(json);
        return noDropout.find()
                ? ModelSerializer.restoreComputationGraph(withConfiguration(zip, noDropout.replaceAll("")), withUpdater)
                : ModelSerializer.restoreComputationGraph(file, withUpdater);
    }

    private static void requireClasses(File file, String json) {
        for (Matcher named = NAMED_CLASS.matcher(json); named.find(); ) {
            if (LOADER.getResource(named.group(1).replace('.', '/') + ".class") == null) {
                throw new Refusal(Refusal.Kind.VALUE, file + " needs the Java class " + named.group(1)
                        + ". Put its jar on the class path, with connect(classpath=...) or --classpath.");
            }
        }
    }

    private static InputStream withConfiguration(ZipFile zip, String json) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ZipOutputStream copy = new ZipOutputStream(bytes)) {
            copy.setLevel(Deflater.NO_COMPRESSION);
            for (ZipEntry entry : Collections.list(zip.entries())) {
                copy.putNextEntry(new ZipEntry(entry.getName()));
                copy.write(entry.getName().equals(CONFIGURATION) ? json.getBytes(StandardCharsets.UTF_8) : read(zip, entry));
            }
        }
        return new ByteArrayInputStream(bytes.toByteArray());
    }

    private static byte[] read(ZipFile zip, ZipEntry entry) throws IOException {
        return zip.getInputStream(entry).readAllBytes();
    }
}
