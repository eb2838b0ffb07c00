package watersmeet.bridge.keyed;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import watersmeet.bridge.node.Frames;
import watersmeet.bridge.node.Request;
import watersmeet.bridge.node.Requests;
import watersmeet.bridge.plan.JobPlan;

/** Drives one key of a step's logic. Its state gives copies, as RocksDB does, so a change that is not stored is lost. */
final class Timeline implements Scope {
  private static final int ITEM_BYTES = 36;

  final Map<String, List<byte[]>> state = new HashMap<>();
  private final TreeSet<Long> timers = new TreeSet<>();
  private final Request request = new Request();
  private final KeyedLogic logic;
  private long watermarkMs = Long.MIN_VALUE;
  private int arrivals;

  Timeline(
      String kind, String type, JobPlan.Window window, long lowerMs, long upperMs, Long withinMs)
      throws Exception {
    JobPlan.Keyed step = new JobPlan.Keyed(
        "step",
        "",
        kind,
        type,
        false,
        false,
        window,
        new JobPlan.Span(lowerMs, 0),
        new JobPlan.Span(upperMs, 0),
        withinMs == null ? null : new JobPlan.Span(withinMs, 0));
    logic = KeyedLogic.of(step, this, new Matches(step, false, request));
  }

  /** Takes events such as "L5" for a record and "@7" for a watermark, and gives what they caused. */
  List<String> play(String events) throws Exception {
    for (String event : events.split(" ")) {
      long timeMs = event.equals("end") ? KeyedLogic.END_MS : Long.parseLong(event.substring(1));
      if (event.startsWith("L") || event.startsWith("R")) {
        byte[] item = new byte[ITEM_BYTES];
        item[0] = (byte) (event.startsWith("L") ? Item.LEFT : Item.RIGHT);
        Item.setTimeMs(item, timeMs);
        Item.setTurn(item, ++arrivals);
        logic.accept(item);
        continue;
      }
      while (!timers.isEmpty() && timers.first() <= timeMs) {
        watermarkMs = timers.pollFirst();
        logic.onTimer(watermarkMs);
      }
      watermarkMs = timeMs;
    }
    return entries(Requests.take(request));
  }

  private static List<String> entries(ByteBuffer bytes) {
    List<String> entries = new ArrayList<>();
    while (bytes.hasRemaining()) {
      boolean isLate = bytes.get() == Request.LATE;
      double first = bytes.getDouble();
      StringBuilder text = new StringBuilder();
      int items = 1;
      if (isLate) {
        text.append(bytes.get() == 1 ? "partly late" : "late");
      } else {
        double end = bytes.getDouble();
        text.append(Double.isNaN(first) ? "" : "[" + (long) first + "," + (long) end + ")");
        items = bytes.getInt() + bytes.getInt();
      }
      for (; items > 0; items--) {
        byte[] item = Frames.sized(bytes);
        text.append(Item.side(item) == Item.LEFT ? " L" : " R").append(Item.timeMs(item));
      }
      entries.add(text.toString().trim());
    }
    return entries;
  }

  @Override
  public long watermarkMs() {
    return watermarkMs;
  }

  @Override
  public void wakeAt(long timeMs) {
    if (timeMs <= watermarkMs) {
      throw new AssertionError("The timer at " + timeMs + " might fire a second time.");
    }
    timers.add(timeMs);
  }

  @Override
  public void expectResultAt(long timeMs) {
    wakeAt(timeMs);
  }

  @Override
  public Shelves shelves(String name) {
    return new Shelves() {
      @Override
      public List<byte[]> get(long shelf) {
        return state.getOrDefault(name + shelf, List.of()).stream()
            .map(byte[]::clone)
            .toList();
      }

      @Override
      public void add(long shelf, byte[] item) {
        state.computeIfAbsent(name + shelf, unused -> new ArrayList<>()).add(item.clone());
      }

      @Override
      public void put(long shelf, List<byte[]> items) {
        state.remove(name + shelf);
        items.forEach(item -> add(shelf, item));
      }
    };
  }
}
