# The manual as a site: `mkdocs serve`, or `mkdocs build --strict`. It needs the dependency group `docs`.
site_name: tsevaluate
site_description: Should this forecast replace the one we use?
use_directory_urls: false  # so that the built pages also open from a disk

theme:
  name: material
  font: false  # the reader's own fonts: nothing is fetched from elsewhere
  features: [navigation.footer, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [site.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

hooks: [scripts/manual/hooks.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: spacy
            filters: ["!^_"]
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            unwrap_annotated: true  # a flag of the command line is no part of a type

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

nav:
  - Start here: index.md
  - Tutorials:
      - Demand planner: tutorials/demand.md
      - Quant: tutorials/quant.md
      - Nightly pipeline: tutorials/pipeline.md
  - How to:
      - Read a table: input.md
      - Read other tools' output: layouts.md
      - Handle times and calendars: calendars.md
      - Handle missing and revised actuals: actuals.md
      - Backtest models: backtesting.md
      - Judge demand forecasts: demand.md
      - Judge by the stock held: stock.md
      - Judge trading signals: trading.md
      - Research a signal: research.md
      - Judge event forecasts: events.md
      - Combine, route and monitor: next-steps.md
      - Write a policy: policy.md
      - Read and save reports: reports.md
      - Run batches and CI gates: batch.md
      - Work with large tables: scale.md
      - Move from other libraries: migrating.md
  - Methods:
      - Statistical tests: methods.md
      - Metrics and baselines: metrics.md
      - Error rates and power: calibration.md
      - Speed: benchmarks.md
  - Reference:
      - Glossary: glossary.md
      - Python overview: api.md
      - API reference: api-reference.md
      - Command line overview: cli.md
      - Command reference: cli-reference.md
      - The record: record.md
      - Architecture: architecture.md
      - Changelog: changelog.md
