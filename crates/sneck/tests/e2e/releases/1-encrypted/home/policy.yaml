version: 1
approvals: { wait: 0s, notify: false }
rules:
  - { name: no-payroll, verdict: deny, paths: ["/srv/payroll/**"] }
