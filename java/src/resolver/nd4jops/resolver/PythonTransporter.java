package nd4jops.resolver;

import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import org.eclipse.aether.RepositorySystemSession;
import org.eclipse.aether.repository.RemoteRepository;
import org.eclipse.aether.spi.connector.transport.AbstractTransporter;
import org.eclipse.aether.spi.connector.transport.GetTask;
import org.eclipse.aether.spi.connector.transport.PeekTask;
import org.eclipse.aether.spi.connector.transport.PutTask;
import org.eclipse.aether.spi.connector.transport.Transporter;
import org.eclipse.aether.spi.connector.transport.TransporterFactory;
import org.eclipse.aether.transfer.TransferCancelledException;

/** Leaves downloads to Python, so that logins, proxies and retries are those of the pinned jars. */
final class PythonTransporter extends AbstractTransporter {
    private final RemoteRepository repository;

    private PythonTransporter(RemoteRepository repository) {
        this.repository = repository;
    }

    @Override
    public int classify(Throwable error) {
        return error instanceof NoSuchFileException ? ERROR_NOT_FOUND : ERROR_OTHER;
    }

    @Override
    protected void implGet(GetTask task) throws IOException, TransferCancelledException {
        // Python keeps the file only until the next question.
        synchronized (Python.class) {
            String path = task.getLocation().getPath();
            String[] reply = Python.ask("download", repository.getId(), repository.getUrl(), path);
            if (!reply[0].equals("file")) {
                throw reply[0].equals("absent") ? new NoSuchFileException(path) : new IOException(reply[1]);
            }
            utilGet(task, new FileInputStream(reply[1]), true, -1, false);
        }
    }

    @Override
    protected void implPeek(PeekTask task) throws IOException, TransferCancelledException {
        implGet(new GetTask(task.getLocation()));
    }

    @Override
    protected void implPut(PutTask task) {
        throw new UnsupportedOperationException("nothing is ever uploaded");
    }

    @Override
    protected void implClose() {}

    static final class Factory implements TransporterFactory {
        @Override
        public Transporter newInstance(RepositorySystemSession session, RemoteRepository repository) {
            return new PythonTransporter(repository);
        }

        @Override
        public float getPriority() {
            return 0;
        }
    }
}
