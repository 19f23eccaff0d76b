package nd4jops.resolver;

import java.util.StringJoiner;
import org.eclipse.aether.AbstractRepositoryListener;
import org.eclipse.aether.RepositoryEvent;
import org.eclipse.aether.artifact.Artifact;
import org.eclipse.aether.resolution.ArtifactResolutionException;
import org.eclipse.aether.resolution.ArtifactResult;
import org.eclipse.aether.transfer.ChecksumFailureException;

/** Tells Python which files the answer rests on, and what went wrong. */
final class Reporter extends AbstractRepositoryListener {
    @Override
    public void artifactResolved(RepositoryEvent event) {
        if (event.getFile() != null) {
            Python.tell("read", event.getFile());
        }
    }

    @Override
    public void metadataResolved(RepositoryEvent event) {
        Python.tell("changing");
        // The resolver itself would go on as if the repository listed no versions.
        if (event.getException() != null && event.getException().getCause() instanceof ChecksumFailureException) {
            failed(event.getException());
        }
    }

    @Override
    public void artifactDescriptorInvalid(RepositoryEvent event) {
        Python.tell("bad_pom", name(event.getArtifact()), "not valid: " + event.getException().getMessage());
    }

    @Override
    public void artifactDescriptorMissing(RepositoryEvent event) {
        Python.tell("bad_pom", name(event.getArtifact()), "missing");
    }

    /** Sends the kind of failure, the artifact to blame and its extension, if any, and the innermost message. */
    static void failed(Throwable failure) {
        String kind = "other";
        String artifact = "";
        String extension = "";
        String message = failure.toString();
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (cause instanceof ArtifactResolutionException) {
                for (ArtifactResult result : ((ArtifactResolutionException) cause).getResults()) {
                    if (!result.isResolved() && artifact.isEmpty()) {
                        artifact = name(result.getRequest().getArtifact());
                        extension = result.getRequest().getArtifact().getExtension();
                    }
                }
            } else if (cause instanceof ChecksumFailureException) {
                kind = ((ChecksumFailureException) cause).getExpected().isEmpty() ? "no checksum" : "wrong checksum";
            }
            message = cause.getMessage() == null ? message : cause.getMessage();
        }
        Python.tell("failed", kind, artifact, extension, message);
    }

    static String name(Artifact artifact) {
        StringJoiner name = new StringJoiner(":");
        name.add(artifact.getGroupId()).add(artifact.getArtifactId()).add(artifact.getBaseVersion());
        return (artifact.getClassifier().isEmpty() ? name : name.add(artifact.getClassifier())).toString();
    }
}
