package nd4jops.dl4j;

import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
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
import org.nd4j.shade.jackson.databind.jsontype.NamedType;

/** Reads a DL4J model zip. Loading this class lets DL4J find every class that the bridge can. */
public final class ModelZip {
    static final ClassLoader LOADER = ArrayBridge.started().loader();
    private static final String CONFIGURATION = "configuration.json";
    private static final Pattern NAMED_CLASS = Pattern.compile("\"@class\"\\s*:\\s*\"([^\"]+)\"");
    /** How a graph from before 1.0 says that it has no dropout, which DL4J now rejects. */
    private static final Pattern NO_DROPOUT = Pattern.compile("\"dropOut\"\\s*:\\s*0\\.0\\s*,");
    private static final Pattern NO_WORKSPACES = Pattern.compile("(\"inferenceWorkspaceMode\"\\s*:\\s*)\"NONE\"");
    private static final String KERAS = "org.deeplearning4j.nn.modelimport.keras.preprocessors.";
    private static final String OLD_FLATTENING = "TensorFlowCnnToFeedForwardPreProcessor";

    static {
        // Otherwise Jackson asks the calling thread's loader, which is ours only inside the bridge.
        for (String place : List.of("config", "common.config")) { // It has moved between versions.
            Dialect.setLoader("org.deeplearning4j." + place + ".DL4JClassLoading", "setDl4jClassloader", LOADER);
        }
        for (ObjectMapper mapper : List.of(JsonMappers.getMapper(), JsonMappers.getMapperYaml())) {
            mapper.setTypeFactory(mapper.getTypeFactory().withClassLoader(LOADER));
        }
        JsonMappers.getLegacyMapper().registerSubtypes(new NamedType(ChannelsLastFlattening.class, OLD_FLATTENING));
    }

    private ModelZip() {}

    /** With its updater's state, so that training goes on from where it stopped. */
    static Model restore(File file) throws IOException {
        try (ZipFile zip = new ZipFile(file)) {
            String stored = new String(read(zip, zip.getEntry(CONFIGURATION)), StandardCharsets.UTF_8);
            String json = updated(stored);
            ZipFile edited = json.equals(stored) ? null : zip;
            try {
                return restore(file, edited, json, true);
            } catch (IOException | RuntimeException failure) {
                requireClasses(file, json);
                // An old version's updater may not load, and is no loss to running the network.
                return restore(file, edited, json, false);
            }
        }
    }

    private static Model restore(File file, ZipFile edited, String json, boolean withUpdater) throws IOException {
        try (InputStream stream = edited == null ? new BufferedInputStream(new FileInputStream(file)) : withConfiguration(edited, json)) {
            return json.contains("\"networkInputs\"")
                    ? ModelSerializer.restoreComputationGraph(stream, withUpdater)
                    : ModelSerializer.restoreMultiLayerNetwork(stream, withUpdater);
        }
    }

    /** What an earlier DL4J wrote, as this one must be told it. */
    private static String updated(String json) {
        if (json.contains("\"LayerVertex\"")) { // A graph from before 1.0.
            // Without workspaces, an activation layer now overwrites an input that others still need.
            json = NO_WORKSPACES.matcher(json).replaceAll("$1\"ENABLED\"");
        }
        if (json.contains("\"networkInputs\"")) {
            json = NO_DROPOUT.matcher(json).replaceAll("");
        }
        return NAMED_CLASS.matcher(json).replaceAll(named ->
                Matcher.quoteReplacement(named.group().replace(named.group(1), successorOf(named.group(1)))));
    }

    /** The Keras importer's preprocessors have moved into DL4J itself. */
    private static String successorOf(String name) {
        if (!name.startsWith(KERAS) || exists(name)) {
            return name;
        }
        String moved = name.endsWith(OLD_FLATTENING)
                ? ChannelsLastFlattening.class.getName() : name.replace(KERAS, "org.deeplearning4j.preprocessors.");
        return exists(moved) ? moved : name;
    }

    private static boolean exists(String name) {
        return LOADER.getResource(name.replace('.', '/') + ".class") != null;
    }

    private static void requireClasses(File file, String json) {
        for (Matcher named = NAMED_CLASS.matcher(json); named.find(); ) {
            String name = named.group(1);
            if (!exists(name)) {
                String jar = name.contains(".modelimport.") ? "deeplearning4j-modelimport" : "its jar";
                throw new Refusal(Refusal.Kind.VALUE, file + " needs the Java class " + name + ". Put " + jar
                        + " on the class path, with connect(classpath=...) or --classpath.");
            }
        }
    }

    /** With DL4J's name for the class that ours stands in for. */
    static void save(Model network, File file) throws IOException {
        ModelSerializer.writeModel(network, file, false);
        byte[] renamed;
        try (ZipFile zip = new ZipFile(file)) {
            String json = new String(read(zip, zip.getEntry(CONFIGURATION)), StandardCharsets.UTF_8);
            renamed = withConfiguration(zip, json.replace(ChannelsLastFlattening.class.getName(), KERAS + OLD_FLATTENING)).readAllBytes();
        }
        Files.write(file.toPath(), renamed);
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
