package watersmeet.bridge.keyed;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HexFormat;
import java.util.Set;
import org.junit.jupiter.api.Test;
import watersmeet.bridge.plan.JobPlan;

class SavedProgressTest {
  private static final JobPlan.Keyed STEP =
      new JobPlan.Keyed("step", "s", "", "", false, false, null, null, null, null);
  private static final String AFTER_VERSION =
      "0273" + "0000000000000007" + "0000000000000009" + "0000000000000002" + "0264";

  @Test
  void readsVersion1() throws Exception {
    SavedProgress progress = new SavedProgress();
    progress.add(HexFormat.of().parseHex("00000001" + AFTER_VERSION), STEP);
    assertEquals(7, progress.watermarkMs);
    assertEquals(9, progress.lastResultMs);
    assertEquals(2, progress.arrivals);
    assertEquals(Set.of("d"), progress.definitions);
  }

  @Test
  void refusesALaterVersion() {
    byte[] later = HexFormat.of().parseHex("000000ff" + AFTER_VERSION);
    Exception refusal =
        assertThrows(RuntimeException.class, () -> new SavedProgress().add(later, STEP));
    assertTrue(refusal.getCause().getMessage().contains("later version"));
  }
}
