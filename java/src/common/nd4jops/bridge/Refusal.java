package nd4jops.bridge;

/** A failure with a message that Python shows as it is. */
public final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** Chooses the Python exception. */
    public enum Kind { VALUE, TYPE, UNSUPPORTED, JAVA }

    public final Kind kind;

    public Refusal(Kind kind, String message) {
        super(message);
        this.kind = kind;
    }
}
