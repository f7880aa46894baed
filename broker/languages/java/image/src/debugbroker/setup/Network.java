package debugbroker.setup;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;

/**
 * Java reads neither HTTPS_PROXY nor SSL_CERT_FILE. For an install, this writes Maven's settings and a trust
 * store, and prints the options that every JVM needs. It also leaves the settings for afterwards, which name
 * the same mirror, since Maven trusts its cache only then, but hold no password.
 */
public final class Network {
    // It guards nothing: a trust store holds no secret, but Java reads none without a password.
    private static final String STORE_PASSWORD = "changeit";

    private Network() {}

    public static void main(String[] arguments) throws IOException, GeneralSecurityException {
        URI proxy = URI.create(System.getenv("HTTPS_PROXY"));
        String given = System.getenv().getOrDefault("DEBUG_JAVA_MIRROR", "");
        URI mirror = given.isEmpty() ? null : URI.create(given);
        Path maven = Files.createDirectories(Path.of(System.getenv("HOME"), ".m2"));
        Files.writeString(
                maven.resolve("settings.xml"),
                tag("settings", proxies(proxy) + mirrors(mirror) + servers(mirror)));
        Files.writeString(
                maven.resolve("offline.xml"), tag("settings", tag("offline", "true") + mirrors(mirror)));

        Path store = Files.createTempFile("trust", ".jks");
        writeTrustStore(Path.of(System.getenv("SSL_CERT_FILE")), store);
        var options = new StringBuilder("-Dhttp.nonProxyHosts= -Djavax.net.ssl.trustStore=" + store);
        options.append(" -Djavax.net.ssl.trustStorePassword=" + STORE_PASSWORD);
        for (String scheme : new String[] {"http", "https"}) {
            options.append(" -D%s.proxyHost=%s -D%1$s.proxyPort=%s".formatted(
                    scheme, proxy.getHost(), proxy.getPort()));
        }
        System.out.println(options);
    }

    private static void writeTrustStore(Path bundle, Path store)
            throws IOException, GeneralSecurityException {
        KeyStore trusted = KeyStore.getInstance("JKS");
        trusted.load(null, null);
        try (InputStream in = Files.newInputStream(bundle); OutputStream out = Files.newOutputStream(store)) {
            for (Certificate certificate : CertificateFactory.getInstance("X.509").generateCertificates(in)) {
                trusted.setCertificateEntry("authority-" + trusted.size(), certificate);
            }
            trusted.store(out, STORE_PASSWORD.toCharArray());
        }
    }

    private static String proxies(URI proxy) {
        var both = new StringBuilder();
        for (String scheme : new String[] {"http", "https"}) {
            both.append(tag("proxy", field("id", scheme) + field("protocol", scheme)
                    + field("host", proxy.getHost()) + field("port", proxy.getPort())));
        }
        return tag("proxies", both.toString());
    }

    private static String mirrors(URI mirror) {
        if (mirror == null) {
            return "";
        }
        String address = mirror.toString().replaceFirst("//[^/]*@", "//");
        return tag(
                "mirrors",
                tag("mirror", field("id", "mirror") + field("mirrorOf", "*") + field("url", address)));
    }

    private static String servers(URI mirror) {
        if (mirror == null || mirror.getUserInfo() == null) {
            return "";
        }
        String[] login = mirror.getUserInfo().split(":", 2);
        String password = login.length > 1 ? login[1] : "";
        return tag("servers", tag("server",
                field("id", "mirror") + field("username", login[0]) + field("password", password)));
    }

    private static String field(String name, Object value) {
        return tag(name, value.toString().replace("&", "&amp;").replace("<", "&lt;"));
    }

    private static String tag(String name, String content) {
        return "<" + name + ">" + content + "</" + name + ">";
    }
}
