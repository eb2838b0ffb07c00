package watersmeet.bridge.node;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.flink.api.connector.source.SourceReaderContext;
import watersmeet.bridge.plan.JobFailure;
import watersmeet.bridge.plan.JobPlan;

/**
 * The Node process of one task. Threads of its own write the requests and read the frames, so that a task never blocks on
 * a pipe: it can always take frames, and can always be cancelled.
 */
public final class NodeProcess implements AutoCloseable {
  private static final byte[] ENDED = {-1};
  private static final long EXIT_SECONDS = 5;
  private static final int RECOVER_STATUS = 75;
  private static final int FIRST_SIGNAL_STATUS = 128;
  private static final String CURE =
      "Install Node 20.19 or later there, on the PATH or named by WATERSMEET_NODE. See docs/flink.md.";

  /** Rows lie in buffers outside the heap, and V8 would collect a small heap whole after every few megabytes of them. */
  private static final String INITIAL_HEAP = "--initial-old-space-size=128";

  /** A job with many steps would otherwise starve its task manager at the start, until Flink took that for dead. */
  private static final Semaphore STARTS = new Semaphore(Runtime.getRuntime().availableProcessors());

  /** Where a task stands in the job, and what it may use. An empty `tempDir` leaves the choice to Node. */
  public record Place(int stage, int subtask, int parallelism, double memoryBytes, String tempDir) {
    public static Place ofSource(int stage, SourceReaderContext context) {
      return new Place(stage, context.getIndexOfSubtask(), context.currentParallelism(), 0, "");
    }
  }

  private final Process process;
  private final ExecutorService writer = Executors.newSingleThreadExecutor();
  private final Thread reader = new Thread(this::readFrames, "Frames from Node");
  private final BlockingQueue<byte[]> frames = new ArrayBlockingQueue<>(32);
  private CompletableFuture<Void> available = new CompletableFuture<>();
  private boolean isReady;

  private NodeProcess(Process process) {
    this.process = process;
    reader.setDaemon(true);
    reader.start();
  }

  /** Returns once Node has built the job. */
  public static NodeProcess start(Place place) throws IOException, InterruptedException {
    Request first = firstRequest(place);
    STARTS.acquire();
    try (InputStream bundle = NodeProcess.class.getResourceAsStream("/watersmeet/job.mjs")) {
      return start(System.getenv().getOrDefault("WATERSMEET_NODE", "node"), bundle, first);
    } finally {
      STARTS.release();
    }
  }

  private static Request firstRequest(Place place) throws IOException, InterruptedException {
    Request request = new Request().tag(Request.START).int32(place.stage()).int32(place.subtask());
    request.int32(place.parallelism()).float64(place.memoryBytes());
    request.sized(place.tempDir().getBytes(StandardCharsets.UTF_8));
    JobPlan plan = JobPlan.read();
    for (int sink : plan.stages().get(place.stage()).sinks()) {
      // Dead letters have a number but no sink if a function takes them.
      if (sink < plan.sinks().size() && plan.sinks().get(sink).kafka() != null) {
        JobPlan.Kafka kafka = plan.sinks().get(sink).kafka();
        request.int32(sink).sized(TopicConfigs.of(kafka, kafka.topic()));
      }
    }
    return request;
  }

  static NodeProcess start(String node, InputStream bundle, Request first)
      throws IOException, InterruptedException {
    // The file is private to the user, and lasts only until Node has read it.
    Path script = Files.createTempFile("watersmeet-job-", ".mjs");
    NodeProcess started = null;
    try {
      Files.write(script, bundle.readAllBytes());
      started = new NodeProcess(spawn(node, script));
      started.send(first);
      started.take();
      started.isReady = true;
      return started;
    } finally {
      if (started != null && !started.isReady) {
        started.close();
      }
      Files.deleteIfExists(script);
    }
  }

  private static Process spawn(String node, Path script) {
    try {
      return new ProcessBuilder(node, "--enable-source-maps", INITIAL_HEAP, script.toString())
          .redirectError(ProcessBuilder.Redirect.INHERIT)
          .start();
    } catch (IOException error) {
      throw JobFailure.fatal(
          "A task manager cannot start Node (" + error.getMessage() + "). " + CURE);
    }
  }

  public void send(Request request) {
    ByteBuffer bytes = request.take();
    // A broken pipe is not reported from here, since the last frames tell why the process went.
    writer.submit(() -> {
      process.getOutputStream().write(bytes.array(), 0, bytes.limit());
      process.getOutputStream().flush();
      return null;
    });
  }

  /** Passes on the frames of one answer, and returns the body of its last. */
  public ByteBuffer receive(Consumer<byte[]> output) throws IOException, InterruptedException {
    for (byte[] frame = take(); ; frame = take()) {
      if (frame[0] == Frames.DONE) {
        return Frames.body(frame);
      }
      output.accept(frame);
    }
  }

  /** The end of the process counts as one, which {@link #take} then reports. */
  public int waitingFrames() {
    return frames.size();
  }

  public synchronized CompletableFuture<Void> whenAnswered() {
    if (!frames.isEmpty()) {
      return CompletableFuture.completedFuture(null);
    }
    if (available.isDone()) {
      available = new CompletableFuture<>();
    }
    return available;
  }

  /** Ends Node's input, and gives it a moment to close what it has open. */
  public void letExit() throws InterruptedException {
    writer.submit(() -> {
      process.getOutputStream().close();
      return null;
    });
    process.waitFor(EXIT_SECONDS, TimeUnit.SECONDS);
  }

  @Override
  public void close() {
    writer.shutdownNow();
    process.descendants().forEach(ProcessHandle::destroyForcibly);
    process.destroyForcibly();
    reader.interrupt();
  }

  public byte[] take() throws IOException, InterruptedException {
    byte[] frame = frames.take();
    if (frame[0] == Frames.FAILED) {
      throw JobFailure.fatal(StandardCharsets.UTF_8.decode(Frames.body(frame)).toString());
    }
    if (frame != ENDED) {
      return frame;
    }
    int status = process.waitFor();
    if (!isReady && status < FIRST_SIGNAL_STATUS) {
      throw JobFailure.fatal(
          "Node could not load the job on a task manager, whose output says why. " + CURE);
    }
    if (status == RECOVER_STATUS) {
      throw new IOException("A sink of your own needs one more checkpoint for its last results.");
    }
    throw new IOException("A Node process of the job ended with status " + status + ".");
  }

  private void readFrames() {
    try {
      try (DataInputStream in = new DataInputStream(process.getInputStream())) {
        while (true) {
          int length = Integer.reverseBytes(in.readInt());
          byte[] frame = new byte[length];
          in.readFully(frame);
          offer(frame);
        }
      } catch (IOException endOfPipe) {
        offer(ENDED);
      } catch (RuntimeException | OutOfMemoryError unreadable) {
        process.destroyForcibly();
        offer(ENDED);
        throw unreadable;
      }
    } catch (InterruptedException closed) {
      Thread.currentThread().interrupt();
    }
  }

  private void offer(byte[] frame) throws InterruptedException {
    frames.put(frame);
    synchronized (this) {
      available.complete(null);
    }
  }
}
