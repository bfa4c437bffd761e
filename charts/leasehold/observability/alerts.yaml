groups:
  - name: leasehold
    rules:
      - alert: LeaseholdHasNoLeader
        expr: |
          group by (namespace, release) (leasehold_panics_total)
            unless sum by (namespace, release) (leasehold_coordinator_leads) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No coordinator leads, so nothing new is leased and no worker fails over. Check etcd and the coordinators' logs.
      - alert: LeaseholdPodIsSilent
        expr: up{role=~"store|coordinator|worker|gateway"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} cannot be scraped, so no other alert covers it. Check that it runs, the metrics token and the network policy."
      - alert: LeaseholdHasNoWorker
        expr: |
          sum by (namespace, release) (leasehold_coordinator_workers) == 0
            and sum by (namespace, release) (leasehold_coordinator_leads) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker has joined. Their logs say what they wait for.
      - alert: LeaseholdCommitsHaveStopped
        expr: |
          sum by (namespace, release) (rate(leasehold_worker_commit_seconds_count[2m])) == 0
            and sum by (namespace, release) (leasehold_worker_units) > 0
        labels: {severity: critical}
        annotations:
          summary: The store answers no commit, so the world stands still.
      - alert: LeaseholdCommitsAreSlow
        expr: histogram_quantile(0.99, sum by (namespace, release, le) (rate(leasehold_worker_commit_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One commit in a hundred takes over 100 ms. Check the store's disk and network.
      - alert: LeaseholdWorkerIsOverloaded
        expr: leasehold_worker_load > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.worker }} is busy over 90% of the time. Add workers, or look for one hot chunk on the dashboard."
      - alert: LeaseholdFanOutIsSlow
        expr: histogram_quantile(0.99, sum by (namespace, release, pod, le) (rate(leasehold_gateway_fanout_seconds_bucket[5m]))) > 0.025
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} needs over 25 ms for a tick's frames. Add gateways."
      - alert: LeaseholdWorkersKeepFailing
        expr: sum by (namespace, release) (increase(leasehold_coordinator_failovers_total[15m])) > 3
        labels: {severity: warning}
        annotations:
          summary: More than three workers were evicted in 15 minutes. Check for memory limits, CPU throttling and game code that hangs.
      - alert: LeaseholdGameCodePanics
        expr: sum by (namespace, release) (increase(leasehold_panics_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Steps are being discarded. The workers' logs name the chunk and entity, and `leasehold status` lists what is parked.
