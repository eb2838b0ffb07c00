package watersmeet.bridge.keyed;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Comparator;
import watersmeet.bridge.plan.JobPlan.Span;

/**
 * A record on its way to a keyed step, or held there: a head, a key, bytes that only Node reads, and any nanoseconds.
 * src/flink/stage/items.ts writes it. Savepoints hold this layout, so it changes only with {@link SavedProgress}'s
 * version.
 */
public final class Item {
  static final int LEFT = 0;
  static final int RIGHT = 1;

  private static final int MATCHED = 2;
  private static final int KEYLESS = 4;
  private static final int DEFINITION = 8;
  private static final int HAS_NANOS = 16;

  private static final int TIME = 1;
  private static final int TURN = 9;
  private static final int OFFSET = 17;
  private static final int KEY_LENGTH = 33;
  private static final int KEY = 34;
  private static final int DEFINITION_BODY = 3;
  private static final double TURNS_PER_PARTITION = 0x1p32;

  private static final VarHandle FLOAT =
      MethodHandles.byteArrayViewVarHandle(double[].class, ByteOrder.LITTLE_ENDIAN);
  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

  static final Comparator<byte[]> BY_TIME =
      Comparator.comparingLong(Item::timeMs).thenComparingInt(Item::nanos);
  static final Comparator<byte[]> BY_TURN = Comparator.comparingDouble(Item::turn);
  /** Of equal times, the one that arrived later comes later. */
  static final Comparator<byte[]> IN_STREAM = BY_TIME.thenComparing(BY_TURN);
  /** Of equal times, the one that is later in the input comes later. */
  static final Comparator<byte[]> IN_BATCH = BY_TIME
      .thenComparingDouble(item -> Math.floor(turn(item) / TURNS_PER_PARTITION))
      .thenComparingDouble(item -> (double) FLOAT.get(item, OFFSET))
      .thenComparing(BY_TURN);

  private Item() {}

  /** A record's key has 2 to 100 characters and a definition's has one, so batch mode sorts definitions first. */
  public static String key(byte[] item) {
    if (isDefinition(item)) {
      return String.valueOf((char) ((item[1] & 0xff) | (item[2] << 8)));
    }
    return new String(item, KEY, item[KEY_LENGTH], StandardCharsets.ISO_8859_1);
  }

  static int side(byte[] item) {
    return item[0] & RIGHT;
  }

  static boolean isKeyless(byte[] item) {
    return (item[0] & KEYLESS) != 0;
  }

  static boolean isMatched(byte[] item) {
    return (item[0] & MATCHED) != 0;
  }

  static void setMatched(byte[] item) {
    item[0] |= MATCHED;
  }

  static long timeMs(byte[] item) {
    return (long) (double) FLOAT.get(item, TIME);
  }

  static int nanos(byte[] item) {
    return (item[0] & HAS_NANOS) == 0 ? 0 : (int) INT.get(item, item.length - Integer.BYTES);
  }

  /** The sign of {@code later - earlier - span}. */
  static int compareLead(byte[] later, byte[] earlier, Span span) {
    long ms = timeMs(later) - timeMs(earlier) - span.ms();
    // The nanoseconds make up less than 2 ms, and a longer lead could overflow.
    return Long.signum(Math.max(-2, Math.min(2, ms)) * Span.NANOS_PER_MS
        + nanos(later)
        - nanos(earlier)
        - span.nanos());
  }

  static void setTimeMs(byte[] item, long timeMs) {
    item[0] &= ~HAS_NANOS;
    FLOAT.set(item, TIME, (double) timeMs);
  }

  /**
   * In batch mode, its partition's number and a count. In streaming mode, its partition's watermark before it, until
   * the keyed step puts a count of arrivals there.
   */
  static double turn(byte[] item) {
    return (double) FLOAT.get(item, TURN);
  }

  static void setTurn(byte[] item, double turn) {
    FLOAT.set(item, TURN, turn);
  }

  /** What Node needs in order to read later items, such as a file's name or header, addressed to one key. */
  static byte[] definition(char key, byte[] body) {
    byte[] item = new byte[DEFINITION_BODY + body.length];
    item[0] = DEFINITION;
    item[1] = (byte) key;
    item[2] = (byte) (key >> 8);
    System.arraycopy(body, 0, item, DEFINITION_BODY, body.length);
    return item;
  }

  static boolean isDefinition(byte[] item) {
    return (item[0] & DEFINITION) != 0;
  }

  static String definitionIn(byte[] item) {
    return new String(
        item, DEFINITION_BODY, item.length - DEFINITION_BODY, StandardCharsets.ISO_8859_1);
  }
}
