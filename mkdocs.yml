site_name: mil-benchmarks
strict: true
use_directory_urls: false
theme: readthedocs
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - data.md
  - catalog.md
  - tools.md
  - fit.md
  - own-bags.md
  - kinds.md
  - slides.md
  - slide-files.md
  - safe-defaults.md
  - your-model.md
  - pytorch.md
  - evaluation.md
  - explanations.md
  - curves.md
  - comparing.md
  - methods-paper.md
  - statistics.md
  - leaderboard.md
  - models.md
  - mi-sim.md
  - results.md
  - results-grahn.md
  - results-mi-sim.md
  - speed.md
  - formats.md
  - api.md
  - contributing.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options: { warn_missing_types: false }
            heading_level: 3
            separate_signature: true
            show_source: false
            filters: public
