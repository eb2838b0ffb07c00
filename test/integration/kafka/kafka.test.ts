// The suites are gathered in one file so that they share one broker.
import { afterAll, afterEach, beforeAll, describe } from "vitest";
import { Broker } from "../support/kafka-broker.js";
import { Topics } from "../support/kafka-topics.js";
import { cleanUp, kafka } from "./drive.js";

beforeAll(async () => {
  kafka.broker = await Broker.start({ secure: true });
  kafka.brokers = kafka.broker.address;
  kafka.topics = new Topics(kafka.brokers);
});
afterEach(async () => {
  await kafka.broker.revive();
  await cleanUp();
});
afterAll(() => kafka.broker?.stop());

describe("messages", () => import("./messages.suite.js").then(() => {}));
describe("positions", () => import("./positions.suite.js").then(() => {}));
describe("a live source", () => import("./live.suite.js").then(() => {}));
describe("the sink", () => import("./sink.suite.js").then(() => {}));
describe("exactly once", () => import("./exactly-once.suite.js").then(() => {}));
describe("connections", () => import("./connections.suite.js").then(() => {}));
describe("the command", () => import("./command.suite.js").then(() => {}));
describe("checkpoints of format 1", () => import("./format-1.suite.js").then(() => {}));
describe("the production job", () => import("./production-job.suite.js").then(() => {}));
describe("crashes", () => import("./crashes.suite.js").then(() => {}));
describe("outages", () => import("./outages.suite.js").then(() => {}));
