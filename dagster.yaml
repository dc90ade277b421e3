# For `dg dev -w workspace.yaml` with no DAGSTER_HOME, which would otherwise send telemetry.
telemetry:
  enabled: false
nux:
  enabled: false
