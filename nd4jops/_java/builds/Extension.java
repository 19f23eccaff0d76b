package nd4jops.maven;

import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.inject.Named;
import javax.inject.Singleton;
import org.apache.maven.eventspy.AbstractEventSpy;
import org.apache.maven.execution.ExecutionEvent;
import org.apache.maven.execution.MavenExecutionRequest;
import org.apache.maven.execution.MavenSession;
import org.apache.maven.model.ActivationFile;
import org.apache.maven.model.Plugin;
import org.apache.maven.model.Profile;
import org.apache.maven.model.Resource;
import org.apache.maven.project.*;
import org.apache.maven.settings.Proxy;
import org.codehaus.plexus.PlexusContainer;
import org.codehaus.plexus.util.xml.Xpp3Dom;
import org.eclipse.aether.RepositoryEvent;
import org.eclipse.aether.RepositorySystem;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.artifact.DefaultArtifact;
import org.eclipse.aether.graph.DependencyNode;
import org.eclipse.aether.resolution.ArtifactRequest;
import org.eclipse.aether.resolution.ArtifactResult;
import org.eclipse.aether.transfer.MetadataNotFoundException;

/** Reports on a project once Maven has read it, in the rows that tool.py describes. Nothing is built. */
@Named("nd4jops")
@Singleton
public final class Extension extends AbstractEventSpy {
    private final Set<String> rows = Collections.synchronizedSet(new LinkedHashSet<>());
    private final Set<MavenProject> described = new HashSet<>();
    private final List<MavenProject> withResourcesToProcess = new ArrayList<>();
    private PlexusContainer container;
    private MavenSession session;

    @Override
    public void init(Context context) {
        container = (PlexusContainer) context.getData().get("plexus");
    }

    @Override
    public void onEvent(Object event) {
        try {
            if (event instanceof MavenExecutionRequest) {
                prepare((MavenExecutionRequest) event);
            } else if (event instanceof RepositoryEvent) {
                note((RepositoryEvent) event);
            } else if (event instanceof ExecutionEvent && ((ExecutionEvent) event).getType() == ExecutionEvent.Type.SessionStarted) {
                session = ((ExecutionEvent) event).getSession();
                answer();
            }
        } catch (Exception | LinkageError failure) { // Maven would log it and go on to build.
            String told = "";
            for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
                String message = cause.getMessage() == null ? cause.toString() : cause.getMessage();
                if (!told.contains(message)) {
                    told += message;
                    System.out.println("[ERROR] " + message.replace("\n", "\n[ERROR] "));
                }
            }
            System.exit(1);
        }
    }

    private static String given(String name) {
        return System.getenv("ND4JOPS_" + name);
    }

    private void row(Object... fields) {
        StringJoiner row = new StringJoiner("\t");
        Arrays.stream(fields).forEach(field -> row.add(String.valueOf(field).replaceAll("[\t\r\n]+", " ")));
        rows.add(row.toString());
    }

    private static void prepare(MavenExecutionRequest request) {
        // Maven's record of a failure holds the whole address, and would stop the next try for a day.
        request.setCacheNotFound(false).setCacheTransferError(false);
        if (request.getProxies().isEmpty()) {
            for (String protocol : List.of("https", "http")) {
                String address = variable(protocol + "_proxy").isEmpty() ? variable("all_proxy") : variable(protocol + "_proxy");
                if (!address.isEmpty() && !address.startsWith("socks")) {
                    request.addProxy(proxy(protocol, URI.create(address.contains("://") ? address : "http://" + address)));
                }
            }
        }
    }

    private static String variable(String name) {
        return System.getenv().getOrDefault(name, System.getenv().getOrDefault(name.toUpperCase(Locale.ROOT), ""));
    }

    /** Python's tools take a proxy from the environment, and Maven would not. */
    private static Proxy proxy(String protocol, URI address) {
        Proxy proxy = new Proxy();
        proxy.setId(protocol);
        proxy.setProtocol(protocol);
        proxy.setHost(address.getHost());
        proxy.setPort(address.getPort() < 0 ? 80 : address.getPort());
        proxy.setNonProxyHosts(variable("no_proxy").replaceAll("\\s", "").replaceAll("(^|,)\\.?([^,]+)", "$1$2|*.$2").replace(',', '|'));
        if (address.getRawUserInfo() != null) {
            String[] login = address.getRawUserInfo().replace("+", "%2B").split(":", 2);
            proxy.setUsername(URLDecoder.decode(login[0], StandardCharsets.UTF_8));
            proxy.setPassword(login.length < 2 ? "" : URLDecoder.decode(login[1], StandardCharsets.UTF_8));
        }
        return proxy;
    }

    private void note(RepositoryEvent event) throws IOException {
        RepositoryEvent.EventType type = event.getType();
        boolean isMetadata = type == RepositoryEvent.EventType.METADATA_RESOLVED;
        if ((isMetadata || type == RepositoryEvent.EventType.ARTIFACT_RESOLVED) && event.getFile() != null && event.getFile().isFile()) {
            row("read", event.getFile());
        }
        if (isMetadata && withResourcesToProcess.isEmpty()) {
            row(event.getMetadata().getVersion().isEmpty() ? "range" : "changing");
        }
        if (isMetadata && event.getException() != null && !(event.getException() instanceof MetadataNotFoundException)) {
            // This record of a failure, with the whole address in it, cannot be turned off.
            Path metadata = event.getSession().getLocalRepository().getBasedir().toPath()
                    .resolve(event.getSession().getLocalRepositoryManager().getPathForLocalMetadata(event.getMetadata()));
            Files.deleteIfExists(metadata.resolveSibling("resolver-status.properties"));
            System.out.println("[ERROR] " + event.getException().getMessage());
        } else if (type == RepositoryEvent.EventType.ARTIFACT_DESCRIPTOR_MISSING) {
            row("bad_pom", name(event.getArtifact()), "missing");
        } else if (type == RepositoryEvent.EventType.ARTIFACT_DESCRIPTOR_INVALID) {
            row("bad_pom", name(event.getArtifact()), "not valid");
        }
    }

    private static String name(Artifact artifact) {
        return String.join(":", artifact.getGroupId(), artifact.getArtifactId(), artifact.getBaseVersion(), artifact.getClassifier());
    }

    private void answer() throws Exception {
        if (given("PINNED") != null) {
            fetch(given("PINNED").split(" "));
        } else {
            for (MavenProject project : session.getAllProjects()) {
                for (MavenProject above = project; above != null && above.getFile() != null; above = above.getParent()) {
                    row("build_file", above.getFile(), "");
                }
                describeActivatingFiles(project);
                if (Files.isSameFile(project.getFile().toPath(), Path.of(given("ASKED")))) {
                    describe(project);
                    for (MavenProject module : project.getCollectedProjects()) {
                        describe(module);
                    }
                }
            }
        }
        Files.write(Path.of(given("ANSWER")), List.copyOf(rows));
        if (withResourcesToProcess.isEmpty()) {
            System.exit(0);
        }
        session.setProjects(withResourcesToProcess);
        session.getRequest().setGoals(List.of("org.apache.maven.plugins:maven-resources-plugin:resources"));
    }

    /** A profile can be switched on by a file, or by the lack of one. */
    private void describeActivatingFiles(MavenProject project) {
        List<Profile> profiles = new ArrayList<>(session.getRequest().getProfiles());
        for (MavenProject above = project; above != null; above = above.getParent()) {
            profiles.addAll(above.getOriginalModel().getProfiles());
        }
        Map<Object, Object> values = new HashMap<>(session.getSystemProperties());
        values.putAll(project.getProperties());
        values.putAll(session.getUserProperties());
        values.putAll(Map.of("basedir", project.getBasedir(), "project.basedir", project.getBasedir()));
        for (Profile profile : profiles) {
            ActivationFile file = profile.getActivation() == null ? null : profile.getActivation().getFile();
            String path = file == null ? null : file.getExists() != null ? file.getExists() : file.getMissing();
            if (path != null) {
                File named = new File(Pattern.compile("\\$\\{(.*?)}").matcher(path.replace('\\', '/'))
                        .replaceAll(name -> Matcher.quoteReplacement(values.getOrDefault(name.group(1), name.group()).toString())));
                row("read", named.isAbsolute() ? named : new File(project.getBasedir(), named.getPath()));
            }
        }
    }

    private void fetch(String[] names) throws Exception {
        List<ArtifactRequest> requests = new ArrayList<>();
        for (String name : names) {
            String[] parts = (name + ":").split(":", -1);
            requests.add(new ArtifactRequest(new DefaultArtifact(parts[1], parts[2], parts[4], parts[0], parts[3]),
                    session.getTopLevelProject().getRemoteProjectRepositories(), "project"));
        }
        for (ArtifactResult result : container.lookup(RepositorySystem.class).resolveArtifacts(session.getRepositorySession(), requests)) {
            row("pinned", result.getArtifact().getFile());
        }
    }

    private void describe(MavenProject project) throws Exception {
        if (project.getPackaging().equals("pom") || !described.add(project)) {
            return;
        }
        String name = name(project);
        row("module", name, encoding(project));
        project.getCompileSourceRoots().forEach(folder -> row("sources", name, folder));
        addedSources(project).forEach(folder -> row("sources", name, project.getBasedir().toPath().resolve(folder)));
        project.getTestCompileSourceRoots().forEach(folder -> row("tests", name, folder));
        row("generated", name, new File(project.getBuild().getDirectory(), "generated-sources"));
        row("classes", name, project.getBuild().getOutputDirectory());
        DependencyResolutionRequest request = new DefaultDependencyResolutionRequest(project, session.getRepositorySession())
                .setResolutionFilter((node, parents) -> isUsed(node) && moduleOf(node).isEmpty() && isWanted(node));
        describeBelow(name, container.lookup(ProjectDependenciesResolver.class).resolve(request).getDependencyGraph());
        describeResources(project);
    }

    /** In the order that maven-compiler-plugin looks for it. */
    private static String encoding(MavenProject project) {
        Xpp3Dom settings = project.getGoalConfiguration("org.apache.maven.plugins", "maven-compiler-plugin", "default-compile", "compile");
        Xpp3Dom own = settings == null ? null : settings.getChild("encoding");
        Properties properties = project.getProperties();
        return own != null && own.getValue() != null ? own.getValue()
                : properties.getProperty("encoding", properties.getProperty("project.build.sourceEncoding", ""));
    }

    private String name(MavenProject project) {
        Path top = session.getTopLevelProject().getBasedir().toPath();
        return top.resolve(project.getBasedir().toPath()).normalize().toString();
    }

    private void describeBelow(String name, DependencyNode parent) throws Exception {
        for (DependencyNode node : parent.getChildren()) {
            Optional<MavenProject> module = moduleOf(node);
            if (isUsed(node) && module.isPresent()) {
                row("needs", name, name(module.get()));
                describe(module.get());
            } else if (isUsed(node) && isWanted(node)) {
                row(node.getDependency().getScope().equals("provided") ? "extra" : "jar", name, name(node.getArtifact()), node.getArtifact().getFile());
            } else if (isUsed(node)) {
                row("left_out", name(node.getArtifact()));
            }
            describeBelow(name, node);
        }
    }

    private static boolean isUsed(DependencyNode node) {
        return node.getDependency() != null && !node.getDependency().getScope().equals("test") && node.getArtifact().getExtension().equals("jar");
    }

    private static boolean isWanted(DependencyNode node) {
        return !name(node.getArtifact()).matches(given("UNWANTED"));
    }

    private Optional<MavenProject> moduleOf(DependencyNode node) {
        return session.getAllProjects().stream()
                .filter(project -> name(node.getArtifact()).startsWith(project.getGroupId() + ":" + project.getArtifactId() + ":" + project.getVersion() + ":"))
                .findAny();
    }

    /** Those that build-helper-maven-plugin would add, were it run. */
    private static List<String> addedSources(MavenProject project) {
        List<String> folders = new ArrayList<>();
        Plugin helper = project.getPlugin("org.codehaus.mojo:build-helper-maven-plugin");
        if (helper != null) {
            helper.getExecutions().stream().filter(run -> run.getGoals().contains("add-source") && run.getConfiguration() != null)
                    .flatMap(run -> Arrays.stream(((Xpp3Dom) run.getConfiguration()).getChildren("sources")))
                    .flatMap(sources -> Arrays.stream(sources.getChildren())).forEach(source -> folders.add(source.getValue()));
        }
        return folders;
    }

    /** Plain folders are read where they lie. Maven copies any that it would change, into a folder of ours. */
    private void describeResources(MavenProject project) {
        List<Resource> all = project.getResources();
        if (all.stream().allMatch(one -> !one.isFiltering() && one.getTargetPath() == null && one.getIncludes().isEmpty() && one.getExcludes().isEmpty())) {
            all.forEach(one -> row("resources", name(project), one.getDirectory()));
            return;
        }
        File output = new File(given("OUTPUT"), project.getGroupId() + "." + project.getArtifactId());
        project.getBuild().setOutputDirectory(output.getPath());
        withResourcesToProcess.add(project);
        row("resources", name(project), output);
        for (Resource one : all) {
            List<String> patterns = one.getIncludes().isEmpty() ? List.of("**/*") : one.getIncludes();
            patterns.forEach(pattern -> row("build_file", one.getDirectory(), "**/" + pattern.replaceAll(".*/", "").replaceAll("\\*+|^$", "*")));
        }
        project.getBuild().getFilters().forEach(filter -> row("build_file", filter, ""));
    }
}
