# Stands for LLVM's CMake package, which comes only with LLVM's headers. libclc needs those for one host tool alone.
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
set(LLVM_TOOLS_BINARY_DIR "@LLVM@")

# The shell runs our script in the tool's place.
function(add_llvm_executable name)
  add_executable(${name} IMPORTED)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION /bin/sh)
endfunction()
function(target_compile_definitions)
endfunction()
function(target_compile_options)
endfunction()
