-- A recording of format 1, whose figures can be worked out by hand. Every later release has to read
-- it, so it is never changed. It has no views: the reader uses none.
--
-- There is a sample every 100 ms for 5 s, from 1000 s after boot. The run is from 1 s to 4 s of them.

PRAGMA application_id = 0x47505547;
PRAGMA user_version = 1;

CREATE TABLE recording (
  version TEXT NOT NULL, host TEXT, job TEXT, simulated INTEGER NOT NULL,
  period_ns INTEGER NOT NULL, unix_offset_ns INTEGER NOT NULL,
  monotonic_offset_ns INTEGER NOT NULL, finished INTEGER NOT NULL DEFAULT 0);
INSERT INTO recording VALUES
  ('0.1.0', 'node1', '4711', 1, 1e8, 1798760600000000000, -7e9, 1);

CREATE TABLE devices (
  number INTEGER PRIMARY KEY, id TEXT NOT NULL, kind TEXT NOT NULL, vendor TEXT, name TEXT,
  uuid TEXT, pci TEXT, parent INTEGER REFERENCES devices, partition_index INTEGER,
  power_domain TEXT, power_update_ns INTEGER, power_window_ns INTEGER, power_rise_ns INTEGER,
  energy_update_ns INTEGER, energy_window_ns INTEGER, energy_rise_ns INTEGER,
  watched INTEGER NOT NULL DEFAULT 0);
INSERT INTO devices (number, id, kind, vendor, name, uuid, pci, watched) VALUES
  (0, 'gpu0', 'gpu', 'nvidia', 'Counted', 'GPU-a0', '0000:10:00.0', 1),
  (1, 'gpu1', 'gpu', 'amd', 'First die', 'GPU-a1', '0000:11:00.0', 1),
  (2, 'gpu2', 'gpu', 'amd', 'Second die', 'GPU-a2', '0000:12:00.0', 1),
  (3, 'gpu5', 'gpu', 'nvidia', 'Not watched', 'GPU-a5', '0000:15:00.0', 0),
  (4, 'gpu5.1', 'partition', 'nvidia', 'Slice', 'MIG-b1', '0000:15:00.0', 1),
  (5, 'mlx5_0', 'nic', 'mellanox', 'Port', NULL, '0000:e0:00.0', 1);
UPDATE devices SET power_update_ns = 1e8, power_window_ns = 25e6, energy_update_ns = 1e8
  WHERE id = 'gpu0';
UPDATE devices SET power_domain = 'board', power_update_ns = 1e8, power_rise_ns = 1e8
  WHERE vendor = 'amd';
UPDATE devices SET parent = 3, partition_index = 1 WHERE id = 'gpu5.1';

CREATE TABLE attributes (
  device INTEGER NOT NULL REFERENCES devices, key TEXT NOT NULL, value TEXT);
INSERT INTO attributes VALUES (0, 'driver_version', '570.1'), (5, 'interface', 'ib0');

CREATE TABLE series (
  number INTEGER PRIMARY KEY, device INTEGER NOT NULL REFERENCES devices, metric TEXT NOT NULL,
  instance TEXT, kind TEXT NOT NULL, unit TEXT NOT NULL, period_ns INTEGER, wraps_at REAL);
INSERT INTO series VALUES
  (1, 0, 'power_watts', NULL, 'gauge', 'watts', 2e7, NULL),
  (2, 0, 'energy_joules', NULL, 'counter', 'joules', 2e7, 1000),
  (3, 0, 'temperature_celsius', NULL, 'gauge', 'celsius', 2e7, NULL),
  (4, 0, 'xid_event_code', NULL, 'event', 'code', 1e8, NULL),
  (5, 1, 'power_watts', NULL, 'gauge', 'watts', 2e7, NULL),
  (6, 1, 'throttle_state', 'thermal', 'gauge', 'state', 2e7, NULL),
  (7, 2, 'power_watts', NULL, 'gauge', 'watts', 2e7, NULL),
  (8, 4, 'memory_used_bytes', NULL, 'gauge', 'bytes', 2e7, NULL),
  (20, 5, 'rdma_transmit_bytes', '1', 'counter', 'bytes', 2e7, NULL),
  (21, 0, 'fan_speed_rpm', NULL, 'gauge', 'rpm', NULL, NULL);

CREATE TABLE layouts (
  layout INTEGER NOT NULL, position INTEGER NOT NULL, series INTEGER NOT NULL REFERENCES series,
  usual NOT NULL, cell INTEGER, PRIMARY KEY (layout, position)) WITHOUT ROWID;
INSERT INTO layouts VALUES
  (0, 0, 1, 300, NULL), (0, 1, 2, 400, 1), (0, 2, 3, 50, 0),
  (1, 0, 5, 250.5, NULL), (1, 1, 6, 0, 15),
  (2, 0, 7, 250.5, NULL),
  (3, 0, 8, 1073741824, NULL),
  (4, 0, 20, 1152921504606846977, 0),
  (5, 0, 21, 'unsupported', NULL),
  (6, 0, 4, 48, NULL);

CREATE TABLE polls (
  number INTEGER PRIMARY KEY, time_ns INTEGER NOT NULL, layout INTEGER NOT NULL,
  c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15);
WITH RECURSIVE ticks(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM ticks WHERE n < 50),
  cells(n, layout, c0, c1, c15) AS (
    -- 300 W, by a counter that wraps at 2 s. It is 50 C, and 80 C from 3 s on.
    SELECT n, 0, CASE WHEN n >= 30 THEN 80 END, nullif((400 + 30 * n) % 1000, 400), NULL FROM ticks
    -- Two dies on one sensor. Heat slows the first from 3 s on.
    UNION ALL SELECT n, 1, NULL, NULL, CASE WHEN n >= 30 THEN 1 END FROM ticks
    UNION ALL SELECT n, 2, NULL, NULL, NULL FROM ticks
    UNION ALL SELECT n, 3, NULL, NULL, NULL FROM ticks
    -- 1,000 bytes a second, from beyond what a double can count. After the run, each kind of absence.
    UNION ALL SELECT n, 4, CASE n WHEN 0 THEN NULL WHEN 45 THEN 'permission' WHEN 46 THEN 'asleep'
      WHEN 47 THEN 'lost' WHEN 48 THEN 'timeout' WHEN 49 THEN 'invalid' WHEN 50 THEN 'pending'
      ELSE 1152921504606846977 + 100 * n END, NULL, NULL FROM ticks
    UNION ALL VALUES (0, 5, NULL, NULL, NULL), (35, 6, NULL, NULL, NULL))
INSERT INTO polls (time_ns, layout, c0, c1, c15)
  SELECT 1000000000000 + n * 100000000, layout, c0, c1, c15 FROM cells ORDER BY n, layout;

CREATE TABLE drops (begin_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL, readings INTEGER NOT NULL);
INSERT INTO drops VALUES (1003.2e9, 1003.3e9, 12);

CREATE TABLE spans (
  number INTEGER PRIMARY KEY, name TEXT, begin_ns INTEGER NOT NULL, end_ns INTEGER,
  gpu_seconds REAL, iterations INTEGER);
INSERT INTO spans VALUES
  (0, 'train.py', 1001e9, 1004e9, NULL, NULL),
  (1, 'steps', 1001e9, 1002.5e9, 1.5, 10);

CREATE TABLE reasons (
  span INTEGER NOT NULL REFERENCES spans, code TEXT NOT NULL, effect TEXT NOT NULL, text TEXT,
  remedy TEXT, device TEXT);
INSERT INTO reasons VALUES
  (0, 'a_note', 'note', 'noted', NULL, NULL),
  (0, 'a_doubt', 'inconclusive', 'doubted', 'look again', 'gpu2'),
  (0, 'a_fault', 'disturbed', 'faulted', NULL, 'gpu0');

CREATE TABLE usages (
  time_ns INTEGER NOT NULL, device INTEGER NOT NULL REFERENCES devices, pid INTEGER NOT NULL,
  name TEXT, job TEXT, memory_bytes INTEGER, utilization_ratio REAL);
INSERT INTO usages VALUES
  (1000e9, 0, 1, 'python', '4711', 2147483648, 0.75),
  (1000e9, 0, 99, NULL, NULL, NULL, NULL);
