# For promtool test rules. Each alert is seen to fire, and to keep quiet.
rule_files: [../../deploy/prometheus/alerts.yml]

tests:
  - interval: 1m
    input_series:
      - { series: 'up{instance="n1", job="gpugauge"}', values: 1 0x10 }
      - { series: 'up{instance="n1", job="other"}', values: 0x10 }
    alert_rule_test:
      - { alertname: GpuExporterDown, eval_time: 3m, exp_alerts: [] }
      - alertname: GpuExporterDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: { instance: n1, job: gpugauge, severity: warning }
            exp_annotations: { summary: n1 gives no GPU metrics }

  - interval: 1m
    input_series:
      - { series: 'gpugauge_devices{instance="n1", kind="gpu"}', values: 8 7x14 0x14 }
      - { series: 'gpugauge_devices{instance="n1", kind="nic"}', values: 0x30 }
    alert_rule_test:
      - { alertname: GpuNoneFound, eval_time: 14m, exp_alerts: [] }
      - alertname: GpuMissing
        eval_time: 14m
        exp_alerts:
          - exp_labels: { instance: n1, kind: gpu, severity: critical }
            exp_annotations: { summary: n1 has fewer GPUs than it had }
      - alertname: GpuNoneFound
        eval_time: 28m
        exp_alerts:
          - exp_labels: { instance: n1, kind: gpu, severity: critical }
            exp_annotations: { summary: "n1 has no GPU: see the exporter's log" }
      - { alertname: GpuMissing, eval_time: 28m, exp_alerts: [] }

  - interval: 1m
    input_series:
      - { series: 'gpugauge_device_state{instance="n1", device="gpu0", kind="gpu", state="lost"}', values: 0 0 1x5 }
      - { series: 'gpugauge_device_state{instance="n1", device="gpu1", kind="gpu", state="lost"}', values: 0 0 0 0 0 1 0 }
      - { series: 'gpugauge_device_state{instance="n1", device="gpu2", kind="gpu", state="timeout"}', values: 1x7 }
      - { series: 'gpugauge_device_state{instance="n1", device="gpu3", kind="gpu", state="timeout"}', values: 0 0 0 0 0 1 0 }
    alert_rule_test:
      - alertname: GpuLost
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: n1, device: gpu0, kind: gpu, state: lost, severity: critical }
            exp_annotations: { summary: gpu0 of n1 is off the bus }
      - alertname: GpuNotAnswering
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: n1, device: gpu2, kind: gpu, state: timeout, severity: critical }
            exp_annotations: { summary: gpu2 of n1 does not answer }

  - interval: 1m
    input_series:
      - { series: 'gpugauge_xid_event_timestamp_seconds{instance="n1", device="gpu0", xid="79", severity="fatal"}', values: _ 60+0x70 }
      - { series: 'gpugauge_xid_event_timestamp_seconds{instance="n1", device="gpu0", xid="31", severity="application"}', values: _ 60+0x70 }
    alert_rule_test:
      - alertname: GpuXid
        eval_time: 1m
        exp_alerts:
          - exp_labels: { instance: n1, device: gpu0, xid: "79", severity: critical }
            exp_annotations: { summary: gpu0 of n1 reported XID 79 }
      - { alertname: GpuXid, eval_time: 65m, exp_alerts: [] }

  - interval: 1m
    input_series:
      - { series: 'gpugauge_ecc_uncorrected_errors_total{instance="n1", device="gpu0"}', values: 0 2 }
      - { series: 'gpugauge_ecc_error_state{instance="n1", device="gpu1", type="uncorrected"}', values: 0 1 }
      - { series: 'gpugauge_ecc_error_state{instance="n1", device="gpu2", type="corrected"}', values: 1 1 }
    alert_rule_test:
      - { alertname: GpuUncorrectableError, eval_time: 0m, exp_alerts: [] }
      - alertname: GpuUncorrectableError
        eval_time: 1m
        exp_alerts:
          - exp_labels: { instance: n1, device: gpu0, severity: critical }
            exp_annotations: { summary: gpu0 of n1 needs a reset after an uncorrectable error }
          - exp_labels: { instance: n1, device: gpu1, type: uncorrected, severity: critical }
            exp_annotations: { summary: gpu1 of n1 needs a reset after an uncorrectable error }

  - interval: 1m
    input_series:
      - { series: 'gpugauge_row_remap_failed_state{instance="n1", device="gpu0"}', values: 0 1 }
      - { series: 'gpugauge_retired_pages{instance="n1", device="gpu1", type="failed"}', values: 0 3 }
      - { series: 'gpugauge_retired_pages{instance="n1", device="gpu2", type="retired"}', values: 5 5 }
    alert_rule_test:
      - { alertname: GpuMemoryWornOut, eval_time: 0m, exp_alerts: [] }
      - alertname: GpuMemoryWornOut
        eval_time: 1m
        exp_alerts:
          - exp_labels: { instance: n1, device: gpu0, severity: critical }
            exp_annotations: { summary: gpu0 of n1 has bad memory that it cannot replace }
          - exp_labels: { instance: n1, device: gpu1, type: failed, severity: critical }
            exp_annotations: { summary: gpu1 of n1 has bad memory that it cannot replace }

  - interval: 1m
    input_series:
      - { series: 'gpugauge_fault_state{instance="n1", device="gpu0", fault="reset_required"}', values: 1x5 }
      - { series: 'gpugauge_fault_state{instance="n1", device="gpu0", fault="fabric"}', values: 0x5 }
    alert_rule_test:
      - alertname: GpuDriverFault
        eval_time: 3m
        exp_alerts:
          - exp_labels: { instance: n1, device: gpu0, fault: reset_required, severity: critical }
            exp_annotations: { summary: gpu0 of n1 reports reset_required }

  - interval: 1m
    input_series:
      - { series: 'gpugauge_throttle_seconds_total{instance="n1", device="gpu0", cause="thermal"}', values: 0+20x20 }
      - { series: 'gpugauge_throttle_seconds_total{instance="n1", device="gpu0", cause="power"}', values: 0+60x20 }
      - { series: 'gpugauge_throttle_seconds_total{instance="n1", device="gpu1", cause="thermal"}', values: 7015+1x20 }
    alert_rule_test:
      - alertname: GpuThrottled
        eval_time: 18m
        exp_alerts:
          - exp_labels: { instance: n1, device: gpu0, cause: thermal, severity: warning }
            exp_annotations: { summary: gpu0 of n1 is slowed (thermal) }

  - interval: 1m
    input_series:
      - { series: 'gpugauge_link_up_state{instance="n1", device="gpu0", link="3"}', values: 1 0x6 }
      - { series: 'gpugauge_link_up_state{instance="n1", device="gpu0", link="4"}', values: 0x7 }
      - { series: 'gpugauge_rdma_port_up_state{instance="n1", device="mlx5_0", port="1"}', values: 1 0x6 }
      - { series: 'gpugauge_rdma_port_up_state{instance="n1", device="mlx5_0", port="2"}', values: 0x7 }
    alert_rule_test:
      - alertname: GpuLinkDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: n1, device: gpu0, link: "3", severity: critical }
            exp_annotations: { summary: Link 3 of gpu0 of n1 went down }
      - alertname: RdmaPortDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: n1, device: mlx5_0, port: "1", severity: critical }
            exp_annotations: { summary: Port 1 of mlx5_0 of n1 went down }

  - interval: 1m
    input_series:
      - { series: 'gpugauge_pcie_width_lanes{instance="n1", device="gpu0"}', values: 8+0x12 }
      - { series: 'gpugauge_pcie_width_max_lanes{instance="n1", device="gpu0"}', values: 16+0x12 }
      - { series: 'gpugauge_utilization_ratio{instance="n1", device="gpu0"}', values: 1+0x12 }
      - { series: 'gpugauge_pcie_width_lanes{instance="n1", device="gpu1"}', values: 8+0x12 }
      - { series: 'gpugauge_pcie_width_max_lanes{instance="n1", device="gpu1"}', values: 16+0x12 }
      - { series: 'gpugauge_utilization_ratio{instance="n1", device="gpu1"}', values: 0x12 }
    alert_rule_test:
      - alertname: GpuPcieNarrow
        eval_time: 11m
        exp_alerts:
          - exp_labels: { instance: n1, device: gpu0, severity: warning }
            exp_annotations: { summary: gpu0 of n1 works on a narrowed PCIe link }

  # At 300 W, counters that give 172 W, 315 W and 600 W.
  - interval: 1m
    input_series:
      - { series: 'gpugauge_energy_consumed_joules_total{instance="n1", device="gpu0", method="counter"}', values: 0+10320x190 }
      - { series: 'gpugauge_energy_consumed_joules_total{instance="n1", device="gpu1", method="counter"}', values: 0+18900x190 }
      - { series: 'gpugauge_energy_consumed_joules_total{instance="n1", device="gpu2", method="counter"}', values: 0+36000x190 }
      - { series: 'gpugauge_power_watts{instance="n1", device="gpu0"}', values: 300x190 }
      - { series: 'gpugauge_power_watts{instance="n1", device="gpu1"}', values: 300x190 }
      - { series: 'gpugauge_power_watts{instance="n1", device="gpu2"}', values: 300x190 }
    alert_rule_test:
      # Until a series is an hour old, its rate over an hour is too low.
      - { alertname: GpuEnergyInDoubt, eval_time: 40m, exp_alerts: [] }
      - alertname: GpuEnergyInDoubt
        eval_time: 185m
        exp_alerts:
          - exp_labels: { instance: n1, device: gpu0, severity: info }
            exp_annotations: { summary: The energy counter of gpu0 of n1 disagrees with its power }
          - exp_labels: { instance: n1, device: gpu2, severity: info }
            exp_annotations: { summary: The energy counter of gpu2 of n1 disagrees with its power }

  - interval: 1m
    input_series:
      - { series: 'gpugauge_pod_info{instance="n1", device="gpu0", pod="a"}', values: 1x70 }
      - { series: 'gpugauge_slurm_job_info{instance="n1", device="gpu1", slurm_job="7"}', values: 1x70 }
      - { series: 'gpugauge_pod_info{instance="n1", device="gpu2", pod="b"}', values: 1x70 }
      - { series: 'gpugauge_utilization_ratio{instance="n1", device="gpu0"}', values: 0x70 }
      - { series: 'gpugauge_utilization_ratio{instance="n1", device="gpu1"}', values: 0x70 }
      - { series: 'gpugauge_utilization_ratio{instance="n1", device="gpu2"}', values: 0x40 1 0x29 }
      - { series: 'gpugauge_utilization_ratio{instance="n1", device="gpu3"}', values: 0x70 }
    alert_rule_test:
      - alertname: GpuAllocatedButIdle
        eval_time: 65m
        exp_alerts:
          - exp_labels: { instance: n1, device: gpu0, pod: a, severity: info }
            exp_annotations: { summary: a holds gpu0 of n1 idle }
          - exp_labels: { instance: n1, device: gpu1, slurm_job: "7", severity: info }
            exp_annotations: { summary: 7 holds gpu1 of n1 idle }

  - interval: 1m
    input_series:
      - { series: 'gpugauge_kubelet_up{instance="n1"}', values: 0 0 1 0x12 }
    alert_rule_test:
      - { alertname: GpuPodsUnknown, eval_time: 11m, exp_alerts: [] }
      - alertname: GpuPodsUnknown
        eval_time: 14m
        exp_alerts:
          - exp_labels: { instance: n1, severity: warning }
            exp_annotations: { summary: The exporter of n1 cannot ask its kubelet }
