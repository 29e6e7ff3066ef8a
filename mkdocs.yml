site_name: curiopt
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]

nav:
  - index.md
  - Start here: [feed.md, serving.md, tuning-constraints.md]
  - Other tasks: [evaluation.md, comparing-solvers.md, cluster.md, extending.md, upgrading.md]
  - Reference: [reranking.md, rules.md, terms.md, curiosity.md, models.md, solvers.md, command-line.md, files.md, api.md]
  - Measurements: [benchmarks.md, diversity-experiment.md, papers.md]
  - Internals: [search.md, saved-models.md, contributing.md]

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., solvers]
          options:
            docstring_style: numpy
            docstring_section_style: list
            preload_modules: [curiopt_solvers]
            filters: ["!^_"]
            show_root_heading: true
            show_source: false
            separate_signature: true
            show_signature_annotations: true
