package watersmeet.bridge.keyed;

import static watersmeet.bridge.keyed.Item.LEFT;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import watersmeet.bridge.plan.JobPlan.Span;

/**
 * Gives each left record the latest right one at or before it. Both sides wait under their time until the watermark
 * has passed it, so arrival order cannot matter. A right record that has been passed replaces the key's earlier one.
 */
final class AsofJoin implements KeyedLogic {
  private static final long ONLY_SHELF = 0;

  /** Null for any age. */
  private final Span within;

  private final Scope scope;
  private final Matches matches;
  private final Shelves waiting;
  private final Shelves inForce;

  AsofJoin(Span within, Scope scope, Matches matches) throws Exception {
    this.within = within;
    this.scope = scope;
    this.matches = matches;
    waiting = scope.shelves("waiting");
    inForce = scope.shelves("in force");
  }

  @Override
  public void accept(byte[] item) throws Exception {
    long timeMs = Item.timeMs(item);
    if (timeMs < scope.watermarkMs()) {
      matches.late(item, scope.watermarkMs(), false);
    } else if (Item.side(item) == LEFT) {
      waiting.add(timeMs, item);
      scope.expectResultAt(timeMs + 1);
    } else if (Item.isKeyless(item)) {
      matches.release(item);
    } else {
      waiting.add(timeMs, item);
      scope.wakeAt(timeMs + 1);
    }
  }

  @Override
  public void onTimer(long nowMs) throws Exception {
    List<byte[]> passed = new ArrayList<>(waiting.take(nowMs - 1));
    // Of equal times the right records come first, since a left one takes them.
    passed.sort(Item.BY_TIME
        .thenComparing(Item::side, Comparator.reverseOrder())
        .thenComparing(matches.timeOrder));
    List<byte[]> held = inForce.get(ONLY_SHELF);
    byte[] before = held.isEmpty() ? null : held.get(0);
    byte[] version = before;
    boolean changed = false;
    for (byte[] item : passed) {
      if (Item.side(item) == LEFT) {
        changed |= answer(item, version);
        continue;
      }
      if (version != null) {
        matches.release(version);
      }
      version = item;
    }
    if (version != before) {
      changed = true;
      scope.wakeAt(expiryMs(version));
    }
    if (version != null && expiryMs(version) <= nowMs) {
      matches.release(version);
      inForce.put(ONLY_SHELF, List.of());
    } else if (changed) {
      inForce.put(ONLY_SHELF, new ArrayList<>(List.of(version)));
    }
  }

  /** True if it has marked the version. */
  private boolean answer(byte[] left, byte[] version) {
    if (version != null && (within == null || Item.compareLead(left, version, within) <= 0)) {
      matches.pairs(left, List.of(version));
      matches.markMatched(left);
      return matches.markMatched(version);
    }
    if (matches.keepsUnmatched(LEFT)) {
      matches.alone(left);
    }
    matches.release(left);
    return false;
  }

  /** After the last left record that may use it. It is rounded up, so that a busy key has at most two such timers. */
  private long expiryMs(byte[] version) {
    if (within == null) {
      return END_MS;
    }
    long lifeMs = within.ms() + 2;
    return (Math.floorDiv(Item.timeMs(version), lifeMs) + 2) * lifeMs;
  }
}
