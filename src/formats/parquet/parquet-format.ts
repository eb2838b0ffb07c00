import type { DataType } from "../../data/data-type.js";
import type { TableFormat } from "../columnar/table.js";

function storedType(type: DataType): DataType {
  if (type.kind === "interval") return { ...type, unit: "ms" };
  // Parquet has no unit of seconds.
  return (type.kind === "timestamp" || type.kind === "time") && type.unit === "s" ? { ...type, unit: "ms" } : type;
}

export const PARQUET: TableFormat = {
  name: "Parquet",
  storedType,
  read: async (path) => (await import("./parquet-reader.js")).readParquet(path),
  write: async (fields) => (await import("./parquet-writer.js")).parquetWriter(fields),
};
