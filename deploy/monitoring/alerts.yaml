# Prometheus rules. Give each set of agents that share a configuration a `job` of its own.
# Each runbook_url is a path in hotconf's repository: put the address of your copy before it.
groups:
  - name: hotconf
    rules:
      - alert: HotconfChangeRejected
        expr: >-
          hotconf_last_reload_successful == 0
          or sum without (source, state) (hotconf_source_objects{state="rejected"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has rejected a change; `hotconf status` says why"
          runbook_url: docs/runbook.md#hotconfchangerejected
      - alert: HotconfSourceStale
        expr: hotconf_source_age_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot read {{ $labels.source }}"
          runbook_url: docs/runbook.md#hotconfsourcestale
      - alert: HotconfOutputUndelivered
        expr: hotconf_output_delivered == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not delivered {{ $labels.output }}"
          runbook_url: docs/runbook.md#hotconfoutputundelivered
      - alert: HotconfOutputWithoutEvidence
        expr: >-
          hotconf_output_delivered == 1
          unless max without (evidence) (hotconf_output_evidence) == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Nothing shows that {{ $labels.output }} on {{ $labels.instance }} has loaded its files"
          runbook_url: docs/runbook.md#hotconfoutputwithoutevidence
      - alert: HotconfRestartPending
        expr: hotconf_pending_restart_keys > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} holds a key for a restart"
          runbook_url: docs/runbook.md#hotconfrestartpending
      # A node that waits for its wave differs on purpose. So do nodes under `when`: for those,
      # compare hotconf_source_info instead.
      - alert: HotconfReplicasDisagree
        expr: >-
          count by (job) (count by (job, digest) (hotconf_config_info)) > 1
          unless on (job) hotconf_rollout_info{state="waiting"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The replicas of {{ $labels.job }} have different configurations in force"
          runbook_url: docs/runbook.md#hotconfreplicasdisagree
      - alert: HotconfRolloutHalted
        expr: max by (job, source) (hotconf_rollout_halted) == 1
        labels: {severity: warning}
        annotations:
          summary: "A change of {{ $labels.source }} is halted; `hotconf rollout status` says why"
          runbook_url: docs/runbook.md#hotconfrollouthalted
      - alert: HotconfRolloutOverdue
        expr: max by (job, source) (hotconf_rollout_overdue) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A wave of {{ $labels.source }} is overdue; `hotconf rollout status` says why"
          runbook_url: docs/runbook.md#hotconfrolloutoverdue
      - alert: HotconfReloaderDegraded
        expr: hotconf_reloader_degraded == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The reloader {{ $labels.instance }} may be missing restarts; its log says why"
          runbook_url: docs/runbook.md#hotconfreloaderdegraded
