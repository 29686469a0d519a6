# Alert rules for gpugauge serve. They take its scrape job to be named gpugauge.
groups:
  - name: gpugauge
    rules:
      - alert: GpuExporterDown
        expr: up{job="gpugauge"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} gives no GPU metrics"

      - alert: GpuNoneFound
        expr: gpugauge_devices{kind="gpu"} == 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has no GPU: see the exporter's log"

      # A GPU that is gone after a reboot is in no other series.
      - alert: GpuMissing
        expr: 0 < gpugauge_devices{kind="gpu"} < max_over_time(gpugauge_devices{kind="gpu"}[1d])
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has fewer GPUs than it had"

      # A reset also looks like this, but for less long.
      - alert: GpuLost
        expr: min_over_time(gpugauge_device_state{kind="gpu", state="lost"}[2m]) == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} is off the bus"

      - alert: GpuNotAnswering
        expr: gpugauge_device_state{kind="gpu", state="timeout"} == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} does not answer"

      # By time, since increase() misses the first event of a series. Programs' own XIDs are left out.
      - alert: GpuXid
        expr: >
          max without (severity)
            (time() - gpugauge_xid_event_timestamp_seconds{severity=~"critical|fatal"}) < 3600
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} reported XID {{ $labels.xid }}"

      - alert: GpuUncorrectableError
        expr: >
          gpugauge_ecc_uncorrected_errors_total > 0
          or ignoring (type) gpugauge_ecc_error_state{type="uncorrected"} == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} needs a reset after an uncorrectable error"

      - alert: GpuMemoryWornOut
        expr: >
          gpugauge_row_remap_failed_state == 1
          or ignoring (type) gpugauge_retired_pages{type="failed"} > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} has bad memory that it cannot replace"

      - alert: GpuDriverFault
        expr: gpugauge_fault_state == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} reports {{ $labels.fault }}"

      # As a share of the time. Sitting at the power cap is what a healthy GPU does.
      - alert: GpuThrottled
        expr: rate(gpugauge_throttle_seconds_total{cause=~"thermal|power_brake"}[5m]) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} is slowed ({{ $labels.cause }})"

      # A link or a port that was never connected is no fault.
      - alert: GpuLinkDown
        expr: gpugauge_link_up_state == 0 and max_over_time(gpugauge_link_up_state[1d]) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Link {{ $labels.link }} of {{ $labels.device }} of {{ $labels.instance }} went down"

      - alert: RdmaPortDown
        expr: gpugauge_rdma_port_up_state == 0 and max_over_time(gpugauge_rdma_port_up_state[1d]) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Port {{ $labels.port }} of {{ $labels.device }} of {{ $labels.instance }} went down"

      # An idle GPU may narrow its link to save power.
      - alert: GpuPcieNarrow
        expr: gpugauge_pcie_width_lanes < gpugauge_pcie_width_max_lanes and gpugauge_utilization_ratio > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} works on a narrowed PCIe link"

      # Some energy counters are wrong. The margin is wide, since power is known only at each scrape.
      - alert: GpuEnergyInDoubt
        expr: >
          abs(rate(gpugauge_energy_consumed_joules_total{method="counter"}[1h])
            / ignoring (method) avg_over_time(gpugauge_power_watts[1h]) - 1) > 0.25
        for: 2h
        labels: { severity: info }
        annotations:
          summary: "The energy counter of {{ $labels.device }} of {{ $labels.instance }} disagrees with its power"

      - alert: GpuAllocatedButIdle
        expr: >
          (gpugauge_pod_info or gpugauge_slurm_job_info)
          and on (instance, device) max_over_time(gpugauge_utilization_ratio[10m]) < 0.01
        for: 1h
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.pod }}{{ $labels.slurm_job }} holds {{ $labels.device }} of {{ $labels.instance }} idle"

      - alert: GpuPodsUnknown
        expr: gpugauge_kubelet_up == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The exporter of {{ $labels.instance }} cannot ask its kubelet"
