package debugbroker.adapter;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** The Debug Adapter Protocol's messages, over a Unix socket. */
final class Wire {
    private final Gson gson = new Gson();
    private final SocketChannel channel;
    private final InputStream input;
    private int sent;

    Wire(Path socket) throws IOException {
        channel = SocketChannel.open(UnixDomainSocketAddress.of(socket));
        // The stream that Channels offers would hold a lock that writing needs.
        input = new BufferedInputStream(new InputStream() {
            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
            }

            @Override
            public int read(byte[] into, int offset, int length) throws IOException {
                return channel.read(ByteBuffer.wrap(into, offset, length));
            }
        });
    }

    /** Null once the broker has hung up. */
    JsonObject read() throws IOException {
        var header = new StringBuilder();
        while (header.indexOf("\r\n\r\n") < 0) {
            int next = input.read();
            if (next < 0) {
                return null;
            }
            header.append((char) next);
        }
        byte[] body = input.readNBytes(Integer.parseInt(header.toString().replaceAll("\\D", "")));
        return JsonParser.parseString(new String(body, StandardCharsets.UTF_8)).getAsJsonObject();
    }

    void event(String name, Map<String, ?> body) {
        send(Map.of("type", "event", "event", name, "body", body));
    }

    void answer(JsonObject request, Map<String, ?> body) {
        respond(request, true, "body", body);
    }

    void refuse(JsonObject request, String message) {
        respond(request, false, "message", message);
    }

    private void respond(JsonObject request, boolean success, String key, Object content) {
        send(Map.of(
                "type", "response", "request_seq", request.get("seq"), "command", request.get("command"),
                "success", success, key, content));
    }

    private synchronized void send(Map<String, ?> fields) {
        var message = new HashMap<String, Object>(fields);
        message.put("seq", ++sent);
        String body = gson.toJson(message);
        int length = body.getBytes(StandardCharsets.UTF_8).length;
        ByteBuffer bytes = StandardCharsets.UTF_8.encode("Content-Length: " + length + "\r\n\r\n" + body);
        try {
            while (bytes.hasRemaining()) {
                channel.write(bytes);
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
