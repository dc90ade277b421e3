"""The pages. Each gathers answers from one version of a section, and hands them to a template."""
