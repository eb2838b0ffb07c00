// Files that are shaped like real ones. The seed changes the values, the number of keys and the rates.
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { runPeer } from "./peers.js";

export interface InputSettings {
  /** Most files have this many rows, or a small multiple. */
  readonly rows: number;
  readonly seed: number;
}

const FILES_IN_FOLDER = 5000;

/** By name, the query that gives a file's rows. `u` is a random number from 0 to 1. */
function queriesOf({ rows, seed }: InputSettings): Record<string, string> {
  const [symbols, users, gapMs] = [
    500 + 700 * seed,
    Math.floor(200_000 / (1 + seed)),
    Math.floor(40 / (1 + (seed % 4))),
  ];
  const id = `md5(i::text || ${seed})::uuid::text as order_id`;
  const orders = (count: number): string =>
    `select ${id}, moment(i * ${gapMs}) as time, (u(i, 1) * 50000)::int as cents,
      ['Ada', 'Bo', 'Chen, Li', 'Dara'][1 + i % 4] || ' ' || i % 9973 as customer, ['DE', 'US', 'CN'][1 + i % 3] as country
    from range(${Math.ceil(count)}) r(i) order by time`;
  // Four orders in five are paid, up to 20 minutes later.
  const payments = (count: number): string =>
    `select ${id}, moment(i * ${gapMs} + u(i, 2) ** 3 * 1200000) as time, (u(i, 3) * 900)::int as fee, ['card', 'transfer'][1 + i % 2] as method
    from range(${Math.ceil(count)}) r(i) where u(i, 4) < 0.8 order by time`;
  // A few symbols have most of the ticks.
  const trades = `select 'S' || floor(${symbols} ** u(i, 5))::int as symbol, moment(i * 20 + u(i, 6) * 19) as time,
    round(100 + u(i, 7) * 50, 2) as price, 1 + (u(i, 8) * 999)::int as shares from range(${rows}) r(i) order by time`;
  const quotes = `select 'S' || floor(${symbols} ** u(i, 9))::int as symbol, moment(i * 4) as time, round(100 + u(i, 10) * 50, 2) as bid,
    round(101 + u(i, 10) * 50, 2) as ask, 1 + (u(i, 11) * 999)::int as depth from range(${5 * rows}) r(i) order by time`;
  // These two are up to 3 s out of order.
  const views = `select (u(i, 12) * ${users})::int as user_id, moment(i + u(i, 13) * 3000) as time, '/products/' || i % 5000 as page,
    (u(i, 14) * 9000)::int as dwell from range(${2 * rows}) r(i) order by i`;
  const clicks = `select (u(i, 15) * ${users})::int as user_id, moment(i * 2 + u(i, 16) * 3000) as time, 'ad-' || i % 300 as ad,
    (u(i, 17) * 99)::int as cost from range(${rows}) r(i) order by i`;
  const shuffled = (query: string): string => `from (${query}) t order by hash(t)`;
  const oneKey = (query: string): string => shuffled(`select * replace ('S1' as symbol) from (${query})`);
  const extra = Array.from({ length: 95 }, (_, at) => `(hash(order_id, ${at}) % 10000)::int as c${at}`).join(", ");
  const [allOrders, allPayments] = [orders(2 * rows), payments(2 * rows)];
  return {
    orders: allOrders,
    payments: allPayments,
    trades,
    quotes,
    views,
    clicks,
    "orders-shuffled": shuffled(allOrders),
    "payments-shuffled": shuffled(allPayments),
    "trades-one-key": oneKey(trades),
    "quotes-one-key": oneKey(quotes),
    "orders-few": orders(rows / 50),
    "payments-few": payments(rows / 50),
    "orders-tenth": orders(rows / 5),
    "payments-tenth": payments(rows / 5),
    "orders-tiny": orders(100),
    "payments-tiny": payments(100),
    "orders-wide": `select *, ${extra} from (${orders(rows / 5)})`,
    "orders-nested": `select order_id, time, { 'cents': cents, 'buyer': { 'name': customer, 'country': country } } as detail from (${orders(rows)})`,
    "orders-folder": `select *, (row_number() over (order by time) - 1) * ${FILES_IN_FOLDER} // ${rows} as part from (${orders(rows)})`,
    "orders-local": allOrders,
    "orders-pattern": allOrders,
  };
}

/** How the times of a text file are written, where that is not as JavaScript writes them. */
const TIME_FORMATS: Readonly<Record<string, string>> = {
  "orders-local": "%Y-%m-%d %H:%M:%S.%g",
  "orders-pattern": "%d/%m/%Y %H:%M:%S.%g",
};

/** Writes a file such as `orders.csv.gz` or the folder `orders-folder`, unless it is there. */
export function writeInput(folder: string, file: string, settings: InputSettings): void {
  if (existsSync(join(folder, file))) return;
  console.error(`Writing ${file}`);
  mkdirSync(folder, { recursive: true });
  const [name, ending] = file.split(".");
  const format = TIME_FORMATS[name] ?? "%Y-%m-%dT%H:%M:%S.%gZ";
  const rows = ending === "parquet" ? "from t" : `select * replace (strftime(time, '${format}') as time) from t`;
  const script = `set preserve_insertion_order = true;
    create macro u(i, salt) as (hash(i, salt, ${settings.seed}) % 1000003) / 1000003.0;
    create macro moment(ms) as timestamp '2025-03-14 09:00:00' + to_milliseconds(ms::bigint);
    create table t as ${queriesOf(settings)[name]};
    copy (${rows}) to '${file}' ${ending ? "" : "(format csv, partition_by part)"}`;
  runPeer("duckdb", script, folder);
}
