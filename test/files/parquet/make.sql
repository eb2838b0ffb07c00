-- Run in this folder with DuckDB to make the files beside it.
COPY (SELECT
  9007199254740993::BIGINT AS id,
  18446744073709551615::UBIGINT AS u64,
  4294967295::UINTEGER AS u32,
  -0.05::DECIMAL(4,2) AS small,
  12345678901234.5670::DECIMAL(18,4) AS medium,
  '-1234567890123456789012345678.0123456789'::DECIMAL(38,10) AS large,
  0.1::FLOAT AS single,
  'NaN'::DOUBLE AS nan,
  TIMESTAMPTZ '2024-03-04 10:00:00.123456+00' AS time,
  TIMESTAMP_NS '2024-03-04 10:00:00.123456789' AS local,
  TIMESTAMP '1969-12-31 23:59:59.999999' AS early,
  DATE '2024-02-29' AS day,
  TIME '10:00:00.5' AS clock,
  INTERVAL '1 month 2 days 3 seconds' AS span,
  '00112233-4455-6677-8899-aabbccddeeff'::UUID AS uuid,
  '\xFF\x00'::BLOB AS bytes,
  '{"n": 9007199254740993}'::JSON AS json,
  '水 "x"' AS "__proto__",
  NULL::VARCHAR AS nothing,
  {'ids': [9007199254740993, NULL], 'prices': [[1.10::DECIMAL(20,2)], []]} AS nested,
  [{'a': 1}] AS structs,
  MAP {'__proto__': 1.50::DECIMAL(3,2)} AS map
) TO 'types.parquet' (COMPRESSION zstd);

COPY (SELECT 'k' || i % 3 AS id, TIMESTAMP '2024-03-04' + to_hours(i // 2048) AS time, (i % 7)::DECIMAL(4,2) AS amount
  FROM range(5000) AS numbers(i)
) TO 'groups.parquet' (COMPRESSION snappy, ROW_GROUP_SIZE 2048);

COPY (SELECT 'a' AS id, TIMESTAMP '2024-03-04' AS time WHERE false) TO 'empty.parquet';
COPY (SELECT 'a' AS id, {'n': 1}::VARIANT AS extra) TO 'variant.parquet';
-- DuckDB writes no INT96. PyArrow made int96.parquet, with use_deprecated_int96_timestamps and without store_schema.
