"""Runs one DuckDB script, or one Polars expression, on all cores. It prints a query's rows, and its peak memory."""
import json
import resource
import sys

peer, code = sys.argv[1:]
if peer == "duckdb":
    import duckdb

    result = duckdb.sql(f"set preserve_insertion_order = false; set max_temp_directory_size = '8GB'; {code}")
    print(json.dumps(None if result is None else result.fetchall(), default=str))
else:
    from datetime import timedelta

    import polars

    eval(code, {"pl": polars, "timedelta": timedelta})
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024), file=sys.stderr)
