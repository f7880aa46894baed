import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class FlowTest {
    static final String LOADED = Flow.band(1);

    int given;

    static int units() {
        return 7;
    }

    @BeforeEach
    void setUp() {
        given = units();
    }

    @Test
    void testPrice() {
        int got = Flow.price(given);
        assertEquals(1, got); // @assert
    }
}
