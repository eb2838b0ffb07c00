import { DuckDBInstance } from "@duckdb/node-api";

const duckdb = await (await DuckDBInstance.create()).connect();

export const query = async (sql: string) => (await duckdb.runAndReadAll(sql)).getRowsJson();

export const columnsOf = async (path: string) =>
  (await query(`describe from '${path}'`)).map((column) => (column as string[]).slice(0, 2).join(" "));
