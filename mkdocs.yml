site_name: sklearn_cvrisk
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: |
  examples/
  theme/*.py
  theme/__pycache__/
extra_css: [theme/extra.css]
hooks: [docs/theme/hooks.py]
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            extensions: [docs/theme/hooks.py:Citations]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: [summary, methods, to_frame, to_html, to_dict, plot]
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - index.md
  - Guide:
      - guide/from-cross-validate.md
      - guide/report.md
      - guide/predictions.md
      - guide/pipelines.md
      - guide/groups-and-time.md
      - guide/compare-and-tune.md
      - guide/clinical.md
      - guide/fairness.md
      - guide/forecast.md
      - guide/queries-and-survival.md
      - guide/importance.md
      - guide/more-data.md
      - guide/rank-and-gate.md
      - guide/extend.md
      - guide/cluster.md
      - gallery.md
  - Methods:
      - default-interval.md
      - methods.md
      - measures.md
      - losses.md
      - diagnostics.md
  - Benchmarks:
      - coverage.md
      - outside-benchmark.md
      - speed.md
  - Reference:
      - api.md
      - limits.md
      - glossary.md
      - bibliography.md
      - design.md
