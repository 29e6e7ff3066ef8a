site_name: curiopt
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]

nav:
  - index.md
  - Tutorials: [feed.md, reranking.md, tuning-constraints.md, comparing-solvers.md]
  - The program: [rules.md, rules-across-users.md, terms.md, curiosity.md]
  - Running it: [command-line.md, files.md, models.md, saved-models.md, evaluation.md, cluster.md]
  - Algorithms: [solvers.md, knapsack-kernel.md, linear-kernel.md, quadratic-kernel.md]
  - Measurements: [benchmarks.md, diversity-experiment.md, papers.md]
  - Reference: [api.md, upgrading.md, contributing.md]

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
