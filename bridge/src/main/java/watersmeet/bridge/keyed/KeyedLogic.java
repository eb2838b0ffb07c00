package watersmeet.bridge.keyed;

import watersmeet.bridge.plan.JobPlan;

/** The rules of one kind of keyed step. Each gives the results of its namesake in src/operators/keyed. */
interface KeyedLogic {
  /** The time of timers that wait for the end of input. */
  long END_MS = Long.MAX_VALUE - 1;

  void accept(byte[] item) throws Exception;

  /** Called at most once for a key and time, and also at times that the logic did not ask for. */
  void onTimer(long timeMs) throws Exception;

  static KeyedLogic of(JobPlan.Keyed step, Scope scope, Matches matches) throws Exception {
    return switch (step.kind()) {
      case "intervalJoin" -> new IntervalJoin(step.lower(), step.upper(), scope, matches);
      case "asofJoin" -> new AsofJoin(step.within(), scope, matches);
      case "windowJoin", "aggregate" ->
        step.window().kind().equals("session")
            ? new SessionWindows(step.window(), scope, matches)
            : new GridWindows(
                Grid.of(step.window()), step.window().allowedLatenessMs(), scope, matches);
      default -> throw new IllegalArgumentException("Unknown step: " + step.kind());
    };
  }
}
