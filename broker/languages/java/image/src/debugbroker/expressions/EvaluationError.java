package debugbroker.expressions;

/** Its message is for the caller. */
public final class EvaluationError extends RuntimeException {
    private static final long serialVersionUID = 1;

    public EvaluationError(String message) {
        super(message, null, false, false);
    }
}
