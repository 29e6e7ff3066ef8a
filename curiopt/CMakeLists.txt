# Each loop is a header beside its Python package, and is compiled into the bindings.
add_extension(_loops curiopt bindings)
target_include_directories(_loops PRIVATE ..)
