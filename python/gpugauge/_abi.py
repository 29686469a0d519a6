"""The declarations of gpugauge.h, without their prefix. A test holds them to the header."""

from __future__ import annotations

from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint,
    c_uint32,
    c_uint64,
    c_void_p,
)

OK, E_UNSUPPORTED, E_PERMISSION, E_TIMEOUT = 0, 1, 2, 5
E_ARGUMENT, E_NOT_FOUND, E_BUSY, E_FORKED = 8, 9, 10, 12
SECOND, PERIOD_DEFAULT, LOCK_RATED = 1_000_000_000, 20_000_000, 0
PROCESSES_USERS, PROCESSES_ARGUMENTS, PROCESSES_GRAPHICS = 1, 2, 4

# Enumerations for which the library has no words, in the order of their values.
DEVICE = ("gpu", "partition", "nic")
METRIC = ("gauge", "counter", "event")
RUNTIME = ("cuda", "hip")
PATH = ("self", "switch", "switches", "host_bridge", "numa_node", "system", "unknown")
UNLOCK = ("nothing", "restored", "unconfirmed", "reset", "partly_reset")

handle, text, enum, status = c_void_p, c_char_p, c_int, c_int
out = POINTER(handle)


def struct(c_name: str, **members: type) -> type[Structure]:
    return type(c_name, (Structure,), {"_fields_": list(members.items())})


# fmt: off
Reading = struct(
    "reading", device=handle, metric=handle, instance=text, time_ns=c_int64, value=c_double,
    integer=c_uint64, status=c_int32, series=c_uint32)
Cursor = struct("cursor", position=c_uint64, dropped=c_uint64)

Reason = struct("reason", code=text, text=text, remedy=text, device=handle, effect=enum)
Energy = struct(
    "energy", joules=c_double, low_joules=c_double, high_joules=c_double, noise_joules=c_double,
    method=enum, partial=c_bool, shared=c_bool)
Statistics = struct(
    "statistics", metric=handle, instance=text, samples=c_uint64, age_seconds=c_double,
    mean=c_double, min=c_double, max=c_double, deviation=c_double, increase=c_double, rate=c_double)
DeviceResult = struct(
    "device_result", device=handle, energy=POINTER(Energy),
    statistics=POINTER(POINTER(Statistics)), statistics_count=c_size_t)
Result = struct(
    "result", name=text, begin_ns=c_int64, end_ns=c_int64, seconds=c_double, verdict=enum,
    reasons=POINTER(POINTER(Reason)), reason_count=c_size_t, energy=POINTER(Energy),
    devices=POINTER(POINTER(DeviceResult)), device_count=c_size_t, iterations=c_uint64,
    seconds_per_iteration=c_double, energy_per_iteration=POINTER(Energy),
    iterations_needed=c_uint64)
Spread = struct("spread", mean=c_double, min=c_double, max=c_double, deviation=c_double)
Summary = struct(
    "summary", name=text, repeats=c_uint64, iterations=c_uint64, verdict=enum,
    inconclusive_repeats=c_uint64, disturbed_repeats=c_uint64, seconds=Spread, joules=Spread,
    energy=POINTER(Energy))

Process = struct(
    "process", device=handle, pid=c_uint32, outside_namespace=c_bool, graphics_only=c_bool,
    uid=c_int64, user=text, name=text, command_line=text, slurm_job=text, container_id=text,
    pod_uid=text, memory_bytes=c_double, engine_seconds=c_double, sdma_seconds=c_double,
    utilization_ratio=c_double, sdma_ratio=c_double)
Finding = struct(
    "finding", code=text, text=text, remedy=text, device=handle, severity=enum, count=c_uint64,
    time_ns=c_int64, xid=c_uint64)
Route = struct("route", pcie=enum, link_type=text, link_count=c_uint32, through_switch=c_bool)

LockHolder = struct(
    "lock_holder", uid=c_uint32, pid=c_uint32, guardian_pid=c_uint32, stale=c_bool,
    time_ns=c_int64, method=text, hertz=c_double)
ClockState = struct(
    "clock_state", device=handle, mode=enum, status=c_int32, detail=text, locked_hertz=c_double,
    core_hertz=c_double, core_max_hertz=c_double, memory_hertz=c_double, lowest_hertz=c_double,
    highest_hertz=c_double, supported_hertz=POINTER(c_double), supported_count=c_size_t,
    holder=POINTER(LockHolder))
LockedGpu = struct("locked_gpu", device=handle, method=text, hertz=c_double, ceiling=c_bool)
# fmt: on

# The result of each function, and then its parameters.
PROTOTYPES: dict[str, tuple[type | None, ...]] = {
    "version": (text,),
    "status_name": (text, c_int),
    "error_message": (text,),
    "options_new": (status, out),
    "options_free": (None, handle),
    "options_set_root": (status, handle, text),
    "options_set_simulated": (None, handle, c_bool),
    "context_open": (status, handle, out),
    "context_close": (None, handle),
    "context_refresh": (status, handle),
    "context_check_drivers": (status, handle),
    "context_is_simulated": (c_bool, handle),
    "context_to_unix_time": (c_int64, handle, c_int64),
    "context_get_device": (handle, handle, c_size_t),
    "context_find_device": (status, handle, text, out),
    "context_find_ordinal": (status, handle, enum, c_int, out),
    "device_get_kind": (enum, handle),
    "device_get_id": (text, handle),
    "device_get_vendor": (text, handle),
    "device_get_name": (text, handle),
    "device_get_uuid": (text, handle),
    "device_get_pci_address": (text, handle),
    "device_get_parent": (handle, handle),
    "attributes_read": (status, handle, out),
    "attributes_free": (None, handle),
    "attributes_get_key": (text, handle, c_size_t),
    "attributes_get": (text, handle, text),
    "catalogue_get_metric": (handle, c_size_t),
    "catalogue_find_metric": (status, text, out),
    "metric_get_name": (text, handle),
    "metric_get_help": (text, handle),
    "metric_get_kind": (enum, handle),
    "metric_get_unit": (text, handle),
    "metric_get_instance_label": (text, handle),
    "metric_is_integer": (c_bool, handle),
    "snapshot_get_readings": (handle, handle),
    "snapshot_get_count": (c_size_t, handle),
    "snapshot_get_state": (status, handle, handle),
    "query_open": (status, handle, text, text, out),
    "query_close": (None, handle),
    "query_read": (status, handle, out),
    "watch_open": (status, handle, text, text, c_int64, out),
    "watch_close": (None, handle),
    "watch_set_history": (status, handle, c_int64, c_size_t),
    "watch_wait": (status, handle, c_int64),
    "watch_get_latest": (status, handle, out),
    "watch_read": (status, handle, POINTER(Cursor), POINTER(Reading), c_size_t, POINTER(c_size_t)),
    "watch_get_fd": (status, handle, POINTER(c_int)),
    "verdict_name": (text, enum),
    "effect_name": (text, enum),
    "energy_method_name": (text, enum),
    "meter_open": (status, handle, text, text, c_int64, out),
    "meter_close": (None, handle),
    "meter_summarize": (status, handle, text, c_int64, out),
    "summary_free": (None, handle),
    "region_begin": (status, handle, text, out),
    "region_begin_on_stream": (status, handle, text, enum, handle, out),
    "region_begin_at_event": (status, handle, text, enum, handle, out),
    "region_end": (status, handle, c_uint64),
    "region_end_at_event": (status, handle, c_uint64, enum, handle),
    "region_wait": (status, handle, c_int64, POINTER(POINTER(Result))),
    "region_free": (None, handle),
    "mark_begin": (status, text),
    "mark_end": (status, text),
    "processes_open": (status, handle, text, c_uint, out),
    "processes_close": (None, handle),
    "processes_read": (status, handle),
    "processes_get": (POINTER(Process), handle, c_size_t),
    "processes_get_status": (status, handle, handle),
    "severity_name": (text, enum),
    "health_check": (status, handle, text, c_int64, out),
    "health_free": (None, handle),
    "health_get_device": (handle, handle, c_size_t),
    "health_get_finding": (POINTER(Finding), handle, c_size_t),
    "health_get_severity": (enum, handle, handle),
    "event_describe": (enum, POINTER(Reading), text, c_size_t),
    "topology_read": (status, handle, out),
    "topology_free": (None, handle),
    "topology_get_route": (POINTER(Route), handle, handle, handle),
    "topology_get_numa_node": (c_int, handle, handle),
    "topology_get_nearest_nic": (handle, handle, handle),
    "clock_mode_name": (text, enum),
    "clocks_read": (status, handle, text, out),
    "clocks_free": (None, handle),
    "clocks_get": (POINTER(ClockState), handle, c_size_t),
    "clocks_unlock": (status, handle, c_bool, POINTER(enum)),
    "lock_acquire": (status, handle, text, c_double, out),
    "lock_release": (status, handle),
    "lock_get": (POINTER(LockedGpu), handle, c_size_t),
    "lock_check": (status, handle),
}
