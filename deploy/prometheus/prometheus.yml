global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # The rules expect this name. List each replica, not a load balancer.
  - job_name: tollkeeper
    static_configs:
      - targets: ["tollkeeper:7434"]
