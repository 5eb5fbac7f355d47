name: dependency-watch
config:
  type: cloud
  packages:
    pip: [pip-audit]
  networking:
    type: limited
    allow_package_managers: true
    allowed_hosts: [api.osv.dev]
