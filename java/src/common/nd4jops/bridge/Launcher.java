package nd4jops.bridge;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.Writer;
import java.net.InetAddress;
import java.nio.charset.StandardCharsets;
import py4j.GatewayServer;
import py4j.reflection.ReflectionUtil;

/** The main class of a child JVM: serves one bridge on loopback for as long as Python lives. */
public final class Launcher {
    private Launcher() {}

    /** Takes the bridge's class name. The token comes on standard input, where no one else sees it. */
    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        String token = input.readLine();
        if (token == null) {
            return;
        }
        Bridge bridge = (Bridge) Class.forName(arguments[0]).getConstructor().newInstance();
        bridge.loader().serve(ReflectionUtil.class);
        GatewayServer server = new GatewayServer.GatewayServerBuilder()
                .gateway(new LenientGateway(bridge))
                .javaAddress(InetAddress.getByName("127.0.0.1"))
                .javaPort(0)
                .authToken(token)
                .build();
        server.start();
        System.out.println("nd4jops listening on " + server.getListeningPort() + ".");
        try {
            // The system closes this pipe however Python ends, SIGKILL included.
            input.transferTo(Writer.nullWriter());
        } finally {
            Runtime.getRuntime().halt(0);
        }
    }
}
