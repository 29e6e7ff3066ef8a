add_extension(_core curiopt_solvers core bindings)
target_include_directories(_core PRIVATE core)
