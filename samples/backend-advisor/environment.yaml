name: backend
description: Python with a local PostgreSQL.
config:
  type: cloud
  packages:
    apt: [postgresql]
    pip: [alembic, "psycopg[binary]", pytest]
  networking:
    type: limited
    allow_package_managers: true
