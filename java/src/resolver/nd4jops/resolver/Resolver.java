package nd4jops.resolver;

import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.maven.repository.internal.MavenRepositorySystemUtils;
import org.eclipse.aether.DefaultRepositoryCache;
import org.eclipse.aether.DefaultRepositorySystemSession;
import org.eclipse.aether.RepositoryException;
import org.eclipse.aether.RepositorySystem;
import org.eclipse.aether.RepositorySystemSession;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.artifact.DefaultArtifact;
import org.eclipse.aether.collection.CollectRequest;
import org.eclipse.aether.graph.Dependency;
import org.eclipse.aether.graph.DependencyNode;
import org.eclipse.aether.repository.LocalRepository;
import org.eclipse.aether.repository.LocalRepositoryManager;
import org.eclipse.aether.repository.RemoteRepository;
import org.eclipse.aether.repository.RepositoryPolicy;
import org.eclipse.aether.resolution.ArtifactRequest;
import org.eclipse.aether.spi.connector.transport.TransporterFactory;
import org.eclipse.aether.supplier.RepositorySystemSupplier;
import org.eclipse.aether.transport.http.ChecksumExtractor;
import org.eclipse.aether.util.graph.visitor.PreorderNodeListGenerator;
import org.eclipse.aether.util.repository.ChainedLocalRepositoryManager;
import org.eclipse.aether.util.repository.SimpleArtifactDescriptorPolicy;

/** Runs Maven's resolver on a project whose dependencies are the arguments. */
public final class Resolver {
    private Resolver() {}

    public static void main(String[] coordinates) {
        RepositorySystem system = new RepositorySystemSupplier() {
            @Override
            protected Map<String, TransporterFactory> getTransporterFactories(Map<String, ChecksumExtractor> unused) {
                return Map.of("python", new PythonTransporter.Factory());
            }
        }.get();
        try {
            resolve(system, session(system), coordinates);
            Python.tell("done");
        } catch (RepositoryException | RuntimeException failure) {
            Reporter.failed(failure);
        } finally {
            system.shutdown();
        }
    }

    private static void resolve(RepositorySystem system, RepositorySystemSession session, String[] coordinates)
            throws RepositoryException {
        CollectRequest project = new CollectRequest();
        project.setRepositories(system.newResolutionRepositories(session, repositories()));
        for (String coordinate : coordinates) {
            String[] parts = (coordinate + ":").split(":", -1);
            project.addDependency(new Dependency(new DefaultArtifact(parts[0], parts[1], parts[3], "jar", parts[2]), "compile"));
        }
        PreorderNodeListGenerator inOrder = new PreorderNodeListGenerator();
        system.collectDependencies(session, project).getRoot().accept(inOrder);
        for (DependencyNode node : inOrder.getNodes()) {
            Artifact artifact = node.getArtifact();
            if (List.of("compile", "runtime").contains(node.getDependency().getScope())
                    && artifact.getExtension().equals("jar")
                    && Python.ask("wanted", Reporter.name(artifact))[0].equals("yes")) {
                Python.tell("jar", system.resolveArtifact(session, new ArtifactRequest(node)).getArtifact().getFile());
            }
        }
    }

    private static RepositorySystemSession session(RepositorySystem system) {
        DefaultRepositorySystemSession session = MavenRepositorySystemUtils.newSession();
        String[] setup = Python.ask("setup");
        session.setOffline(setup[0].equals("offline"));
        session.setLocalRepositoryManager(new ChainedLocalRepositoryManager(
                local(system, session, setup[1]), List.of(local(system, session, setup[2])), true));
        // As in Maven, a missing or invalid POM is only a warning.
        session.setArtifactDescriptorPolicy(new SimpleArtifactDescriptorPolicy(true, true));
        session.setChecksumPolicy(RepositoryPolicy.CHECKSUM_POLICY_FAIL);
        session.setConfigProperty("aether.checksums.algorithms", "SHA-1,SHA-256,SHA-512,MD5");
        // Otherwise a new snapshot is copied over the old, which a JVM may have open.
        session.setConfigProperty("aether.artifactResolver.snapshotNormalization", false);
        session.setMirrorSelector(Resolver::mirror);
        session.setRepositoryListener(new Reporter());
        session.setCache(new DefaultRepositoryCache());
        // POMs choose their profiles by these.
        session.setSystemProperties(System.getProperties());
        System.getenv().forEach((name, value) -> session.setSystemProperty("env." + name, value));
        return session;
    }

    /** A "simple" one notes no file's origin, so that Maven takes its files whatever its mirrors are. */
    private static LocalRepositoryManager local(RepositorySystem system, RepositorySystemSession session, String folder) {
        return system.newLocalRepositoryManager(session, new LocalRepository(new File(folder), "simple"));
    }

    private static List<RemoteRepository> repositories() {
        String[] fields = Python.ask("repositories");
        List<RemoteRepository> repositories = new ArrayList<>();
        for (int i = 0; i < fields.length; i += 4) {
            repositories.add(new RemoteRepository.Builder(fields[i], "default", fields[i + 1])
                    .setReleasePolicy(policy(fields[i + 2]))
                    .setSnapshotPolicy(policy(fields[i + 3]))
                    .build());
        }
        return repositories;
    }

    private static RepositoryPolicy policy(String updates) {
        return new RepositoryPolicy(!updates.isEmpty(), updates, RepositoryPolicy.CHECKSUM_POLICY_FAIL);
    }

    private static RemoteRepository mirror(RemoteRepository repository) {
        String[] mirror = Python.ask("mirror", repository.getId(), repository.getUrl());
        if (mirror.length < 2) {
            return null;
        }
        return new RemoteRepository.Builder(repository)
                .setId(mirror[0])
                .setUrl(mirror[1])
                .setMirroredRepositories(List.of(repository))
                .build();
    }
}
