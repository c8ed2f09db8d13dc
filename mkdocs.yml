site_name: Outland
site_description: A known class or "unknown" for each item of a new domain
strict: true
use_directory_urls: false # so that the pages also open from disk

nav:
  - Start:
      - index.md
      - Tutorial: tutorial.md
  - How to:
      - Label photos: photos.md
      - Label a table: tables.md
      - Label texts: text.md
      - Label single cells: cells.md
      - Review a run: review.md
      - Score and sort: evaluate.md
      - Carry on next month: next-month.md
      - Adapt at another site: another-site.md
      - Work in Python: python.md
      - Deploy a model: deploy.md
      - Compare methods: benchmark.md
      - Add your own method: own-method.md
  - How it works:
      - The default method: auto.md
      - Questions and answers: answers.md
      - Features: features.md
      - The papers' methods: methods.md
  - How well it works:
      - Results: results.md
      - Reproduction: reproduction.md
      - Speed and scale: performance.md
  - Reference:
      - Commands: commands.md
      - Python API: api.md
      - Inputs: inputs.md
      - The run folder: run-folder.md
      - The report: report.md
      - Development: development.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # it would come from another host
  icon:
    logo: material/compass-outline
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: indigo }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: indigo }

markdown_extensions:
  - toc: { permalink: true }
  - pymdownx.highlight
  - pymdownx.superfences

hooks:
  - scripts/docs_commands.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            heading_level: 3
            members_order: source
            separate_signature: true
            line_length: 80
            show_bases: false
            show_root_heading: true
            show_source: false
            docstring_options: { warn_missing_types: false }
