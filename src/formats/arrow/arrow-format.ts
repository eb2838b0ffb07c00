import type { TableFormat } from "../columnar/table.js";

export const ARROW: TableFormat = {
  name: "Arrow",
  storedType: (type) => (type.kind === "interval" ? { ...type, unit: "ns" } : type),
  read: async (path) => (await import("./arrow-reader.js")).readArrowFile(path),
  write: async (fields) => (await import("./arrow-writer.js")).arrowWriter(fields),
};
