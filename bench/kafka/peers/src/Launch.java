import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/** One running job, with an output topic and a state folder of its own, and a reader of its committed results. */
final class Launch implements AutoCloseable {
  private static final Duration POLL = Duration.ofMillis(50);
  private static final long PATIENCE_MS = 120_000;

  final KafkaConsumer<byte[], byte[]> reader;
  final long startMs;
  private final Topics topics;
  private final String out = "out-" + UUID.randomUUID();
  private final Path log;
  private final Process job;
  private long lastResultMs;

  /** The job finds its topics in environment variables, or as $NAME in its arguments. */
  Launch(Topics topics, Path scratch, List<String> command, Workload input) throws Exception {
    this.topics = topics;
    topics.create(out);
    reader = topics.readCommitted(out);
    Path state = Files.createDirectories(scratch.resolve(out));
    log = state.resolve("job.log");
    Map<String, String> variables = Map.of(
        "BROKERS",
        topics.brokers,
        "ORDERS",
        input.name + "-orders",
        "PAYMENTS",
        input.name + "-payments",
        "OUT",
        out,
        "STATE",
        state.toString());
    var builder = new ProcessBuilder(
            command.stream().map(word -> filledIn(word, variables)).toList())
        .directory(state.toFile())
        .redirectErrorStream(true)
        .redirectOutput(log.toFile());
    builder.environment().putAll(variables);
    lastResultMs = startMs = System.currentTimeMillis();
    job = builder.start();
  }

  /** Throws if the job has died, or has long given nothing. */
  ConsumerRecords<byte[], byte[]> poll() throws Exception {
    var records = reader.poll(POLL);
    if (!records.isEmpty()) lastResultMs = System.currentTimeMillis();
    else if (!job.isAlive() || System.currentTimeMillis() > lastResultMs + PATIENCE_MS) {
      throw new IllegalStateException(
          "Results are missing. The job said:\n" + Files.readString(log));
    }
    return records;
  }

  double cpuSeconds() {
    return job.info().totalCpuDuration().orElse(Duration.ZERO).toMillis() / 1000.0;
  }

  void kill() throws InterruptedException {
    job.destroyForcibly().waitFor();
  }

  @Override
  public void close() throws Exception {
    kill();
    reader.close();
    topics.removeAll(out);
  }

  private static String filledIn(String word, Map<String, String> variables) {
    for (var variable : variables.entrySet())
      word = word.replace("$" + variable.getKey(), variable.getValue());
    return word;
  }
}
