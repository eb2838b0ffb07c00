package watersmeet.bridge.keyed;

import static watersmeet.bridge.keyed.Item.LEFT;
import static watersmeet.bridge.keyed.Item.RIGHT;

import java.util.ArrayList;
import java.util.List;
import watersmeet.bridge.plan.JobPlan.Span;

/**
 * Matches {@code left + lower <= right <= left + upper}. Records lie in buckets as wide as that range, so a record's
 * partners are in few. An outer or anti row leaves once the watermark has passed the last time that a partner
 * could have, and a bucket goes whole when that holds for all its times.
 */
final class IntervalJoin implements KeyedLogic {
  /** By side: how far from a record's time its partners lie. */
  private final Span[] from;

  private final Span[] to;
  private final long bucketMs;
  private final Scope scope;
  private final Matches matches;
  private final Shelves[] buckets;
  private final List<byte[]> partners = new ArrayList<>();

  IntervalJoin(Span lower, Span upper, Scope scope, Matches matches) throws Exception {
    this.scope = scope;
    this.matches = matches;
    from = new Span[] {lower, upper.negated()};
    to = new Span[] {upper, lower.negated()};
    bucketMs = Math.max(1, to[LEFT].ms() + to[RIGHT].ms() + 1);
    buckets = new Shelves[] {scope.shelves("left"), scope.shelves("right")};
  }

  @Override
  public void accept(byte[] item) throws Exception {
    int side = Item.side(item);
    // Unlike in a window, a record exactly on the watermark is on time.
    if (Item.timeMs(item) < scope.watermarkMs()) {
      matches.late(item, scope.watermarkMs(), false);
      return;
    }
    findPartners(item);
    if (!partners.isEmpty()) {
      markMatched(item);
      if (!matches.givesLeftRecords()) {
        matches.pairs(item, partners);
      }
    }
    long timeMs = filedMs(item);
    boolean owesRow = matches.keepsUnmatched(side) && partners.isEmpty();
    if (expiryMs(side, timeMs) <= scope.watermarkMs()) {
      if (owesRow) {
        matches.alone(item);
      }
      matches.release(item);
      return;
    }
    long bucket = Math.floorDiv(timeMs, bucketMs);
    buckets[side].add(bucket, item);
    scope.wakeAt(expiryMs(side, (bucket + 1) * bucketMs - 1));
    if (owesRow) {
      scope.expectResultAt(expiryMs(side, timeMs));
    }
  }

  @Override
  public void onTimer(long nowMs) throws Exception {
    for (int side = LEFT; side <= RIGHT; side++) {
      long timeMs = nowMs - to[side].ms() - 1;
      long bucket = Math.floorDiv(timeMs, bucketMs);
      if (matches.keepsUnmatched(side)) {
        for (byte[] item : buckets[side].get(bucket)) {
          if (filedMs(item) == timeMs && !Item.isMatched(item)) {
            matches.alone(item);
          }
        }
      }
      if (Math.floorMod(timeMs + 1, bucketMs) == 0) {
        buckets[side].take(bucket).forEach(matches::release);
      }
    }
  }

  /** The time that a record is filed under: 1 ms later if its nanoseconds carry its last partner that far. */
  private long filedMs(byte[] item) {
    return Item.timeMs(item) + (Item.nanos(item) + to[Item.side(item)].nanos()) / Span.NANOS_PER_MS;
  }

  /** A partner exactly on the watermark is still on time, so a record must outlive that watermark. */
  private long expiryMs(int side, long timeMs) {
    return timeMs + to[side].ms() + 1;
  }

  private void findPartners(byte[] seeker) throws Exception {
    int own = Item.side(seeker);
    int side = own ^ 1;
    long firstMs = Item.timeMs(seeker) + from[own].ms();
    long lastMs = filedMs(seeker) + to[own].ms() + Integer.signum(to[side].nanos());
    partners.clear();
    for (long bucket = Math.floorDiv(firstMs, bucketMs);
        bucket <= Math.floorDiv(lastMs, bucketMs);
        bucket++) {
      List<byte[]> items = buckets[side].get(bucket);
      boolean marked = false;
      for (byte[] item : items) {
        if (Item.compareLead(item, seeker, from[own]) >= 0
            && Item.compareLead(item, seeker, to[own]) <= 0) {
          partners.add(item);
          marked |= markMatched(item);
        }
      }
      if (marked) {
        buckets[side].put(bucket, items);
      }
    }
  }

  private boolean markMatched(byte[] item) {
    boolean isFirst = matches.markMatched(item);
    if (isFirst && Item.side(item) == LEFT && matches.isSemi()) {
      matches.alone(item);
    }
    return isFirst;
  }
}
