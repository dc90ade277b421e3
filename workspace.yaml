# `dg dev -w workspace.yaml` opens the project in $UNIZ_PROJECT, or else the demo.
load_from:
  - python_module:
      module_name: uniz_pipeline.definitions
      location_name: uniz
