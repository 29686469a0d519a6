#include "recording/schema.h"

/* SQLite keeps these comments, so `.schema` explains a file to whoever has only the file. */

const char schema_tables[] =
    "CREATE TABLE recording ( -- one row\n"
    "  version TEXT NOT NULL, -- of the gpugauge that wrote it\n"
    "  host TEXT, job TEXT,\n"
    "  simulated INTEGER NOT NULL,\n"
    "  period_ns INTEGER NOT NULL, -- as asked for; a slow source is read less often\n"
    "  unix_offset_ns INTEGER NOT NULL, -- times are CLOCK_BOOTTIME; add this for UTC\n"
    "  monotonic_offset_ns INTEGER NOT NULL, -- or this for CLOCK_MONOTONIC\n"
    "  finished INTEGER NOT NULL DEFAULT 0);\n"

    "CREATE TABLE devices (\n"
    "  number INTEGER PRIMARY KEY,\n"
    "  id TEXT NOT NULL, kind TEXT NOT NULL, vendor TEXT, name TEXT, uuid TEXT, pci TEXT,\n"
    "  parent INTEGER REFERENCES devices, partition_index INTEGER,\n"
    "  power_domain TEXT, -- GPUs that share it report one sensor\n"
    "  power_update_ns INTEGER, power_window_ns INTEGER, power_rise_ns INTEGER,\n"
    "  energy_update_ns INTEGER, energy_window_ns INTEGER, energy_rise_ns INTEGER,\n"
    "  watched INTEGER NOT NULL DEFAULT 0 -- 0 for a GPU that is here for its partitions\n"
    ");\n"

    "CREATE TABLE attributes (\n"
    "  device INTEGER NOT NULL REFERENCES devices, key TEXT NOT NULL, value TEXT);\n"

    "CREATE TABLE series (\n"
    "  number INTEGER PRIMARY KEY,\n"
    "  device INTEGER NOT NULL REFERENCES devices,\n"
    "  metric TEXT NOT NULL, instance TEXT, kind TEXT NOT NULL, unit TEXT NOT NULL,\n"
    "  period_ns INTEGER, -- its source is read no more often than this\n"
    "  wraps_at REAL -- where a counter returns to 0\n"
    ");\n"

    "CREATE TABLE layouts ( -- the series that a poll has, and where their values are\n"
    "  layout INTEGER NOT NULL, position INTEGER NOT NULL,\n"
    "  series INTEGER NOT NULL REFERENCES series,\n"
    "  usual NOT NULL, -- the value, wherever its cell is NULL\n"
    "  cell INTEGER, -- NULL while it has had no other value\n"
    "  PRIMARY KEY (layout, position)) WITHOUT ROWID;\n"

    "CREATE TABLE polls ( -- in order of arrival; a value is a number, or the reason for none\n"
    "  number INTEGER PRIMARY KEY, time_ns INTEGER NOT NULL, layout INTEGER NOT NULL,\n"
    "  c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15);\n"

    "CREATE TABLE drops ( -- readings that were lost before they could be written\n"
    "  begin_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL, readings INTEGER NOT NULL);\n"

    "CREATE TABLE spans ( -- regions; number 0 is the whole run\n"
    "  number INTEGER PRIMARY KEY, name TEXT, begin_ns INTEGER NOT NULL,\n"
    "  end_ns INTEGER, -- NULL if the recording stopped first\n"
    "  gpu_seconds REAL, iterations INTEGER);\n"

    "CREATE TABLE reasons ( -- for a region's verdict, where the readings do not show them\n"
    "  span INTEGER NOT NULL REFERENCES spans,\n"
    "  code TEXT NOT NULL, effect TEXT NOT NULL, text TEXT, remedy TEXT,\n"
    "  device TEXT -- its id\n"
    ");\n"

    "CREATE TABLE usages ( -- other users' processes have no name and no job\n"
    "  time_ns INTEGER NOT NULL, device INTEGER NOT NULL REFERENCES devices,\n"
    "  pid INTEGER NOT NULL, name TEXT, job TEXT, memory_bytes INTEGER, utilization_ratio REAL);\n"
    "CREATE INDEX usages_by_time ON usages (time_ns);\n";

/* clang-format off */
#define UNIX_TIME(column) "(" column " + (SELECT unix_offset_ns FROM recording)) / 1e9"

const char schema_views[] =
    "CREATE VIEW readings AS SELECT " UNIX_TIME("time_ns") " AS time, time_ns,\n"
    "  device, metric, instance, kind, unit,\n"
    "  CASE WHEN typeof(answer) != 'text' THEN answer END AS value,\n"
    "  CASE WHEN typeof(answer) = 'text' THEN answer ELSE 'ok' END AS status\n"
    "FROM (SELECT time_ns, devices.id AS device, metric, instance, series.kind AS kind, unit,\n"
    "    coalesce(CASE cell WHEN 0 THEN c0 WHEN 1 THEN c1 WHEN 2 THEN c2 WHEN 3 THEN c3\n"
    "      WHEN 4 THEN c4 WHEN 5 THEN c5 WHEN 6 THEN c6 WHEN 7 THEN c7 WHEN 8 THEN c8\n"
    "      WHEN 9 THEN c9 WHEN 10 THEN c10 WHEN 11 THEN c11 WHEN 12 THEN c12\n"
    "      WHEN 13 THEN c13 WHEN 14 THEN c14 WHEN 15 THEN c15 END, usual) AS answer\n"
    "  FROM polls CROSS JOIN layouts USING (layout)\n"
    "  JOIN series ON series.number = layouts.series\n"
    "  JOIN devices ON devices.number = series.device);\n"

    "CREATE VIEW samples AS SELECT time, time_ns, device, metric, instance, value, unit, status\n"
    "FROM readings WHERE kind != 'event';\n"

    "CREATE VIEW events AS SELECT time, time_ns, device, metric, value\n"
    "FROM readings WHERE kind = 'event';\n"

    "CREATE VIEW regions AS SELECT number, name, " UNIX_TIME("begin_ns") " AS time,\n"
    "  coalesce(gpu_seconds, (end_ns - begin_ns) / 1e9) AS seconds, begin_ns, end_ns, iterations\n"
    "FROM spans;\n"

    "CREATE VIEW processes AS SELECT " UNIX_TIME("time_ns") " AS time, time_ns,\n"
    "  devices.id AS device, pid, usages.name AS name, job, memory_bytes, utilization_ratio\n"
    "FROM usages JOIN devices ON devices.number = usages.device;\n";
/* clang-format on */
