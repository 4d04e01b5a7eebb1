# LLVM's runtimes try their flags one by one, which takes most of their configuration. If one probe with all of these
# passes, each would. If it fails, the runtimes ask as usual.
include(CheckCXXCompilerFlag)
set(kiln_flags
  -faligned-allocation -fno-exceptions -fno-rtti -fsized-deallocation -fstrict-aliasing -funwind-tables
  -fvisibility-inlines-hidden -fvisibility=hidden -nolibc -nostdlibinc -pedantic
  -Wall -Wdeprecated-redundant-constexpr-static-def -Werror=return-type -Wextra -Wextra-semi -Wformat-nonliteral
  -Wmissing-prototypes -Wnewline-eof -Wshadow -Wundef -Wunused-template -Wwrite-strings -Wzero-length-array
  -Wno-covered-switch-default -Wno-error -Wno-long-long -Wno-nullability-completeness -Wno-suggest-override
  -Wno-unused-parameter -Wno-user-defined-literals)
list(JOIN kiln_flags " " kiln_joined)
check_cxx_compiler_flag("${kiln_joined} -Wctad-maybe-unsupported -Wmisleading-indentation -Wsuggest-override" KILN_FLAGS)
if(KILN_FLAGS)
  # The names are upstream's, with its spelling.
  set(kiln_answers SUPPORTS_FVISIBILITY_INLINES_HIDDEN_FLAG CXX_SUPPORTS_SUGGEST_OVERRIDE_FLAG
    C_SUPPORTS_CTAD_MAYBE_UNSPPORTED_FLAG CXX_SUPPORTS_CTAD_MAYBE_UNSPPORTED_FLAG C_SUPPORTS_FUNWIND_TABLES_FLAG
    C_SUPPORTS_MISLEADING_INDENTATION_FLAG CXX_SUPPORTS_MISLEADING_INDENTATION_FLAG)
  foreach(flag IN LISTS kiln_flags)
    string(REPLACE "=" "_EQ_" flag "${flag}")
    string(MAKE_C_IDENTIFIER "CXX_SUPPORTS${flag}_FLAG" name)
    string(TOUPPER "${name}" name)
    list(APPEND kiln_answers ${name})
  endforeach()
  foreach(name IN LISTS kiln_answers)
    if(NOT DEFINED ${name})
      set(${name} 1 CACHE INTERNAL "")
    endif()
  endforeach()
endif()

# CMake's own search starts Python five times, for facts that the runtimes do not use.
file(WRITE "${CMAKE_BINARY_DIR}/CMakeFiles/kiln/FindPython3.cmake" "set(Python3_FOUND ON)\nset(Python3_EXECUTABLE python3)\n")
if(NOT DEFINED Python3_EXECUTABLE)
  list(APPEND CMAKE_MODULE_PATH "${CMAKE_BINARY_DIR}/CMakeFiles/kiln")
endif()

# Before 22, the runtimes know newlib and picolibc by their headers, and 21 refuses their names.
set(kiln_libc_module "${CMAKE_SOURCE_DIR}/cmake/Modules/HandleLibC.cmake")
if(RUNTIMES_USE_LIBC MATCHES "^(newlib|picolibc)$" AND EXISTS "${kiln_libc_module}")
  file(STRINGS "${kiln_libc_module}" kiln_mentions REGEX "${RUNTIMES_USE_LIBC}")
  if(NOT kiln_mentions)
    set(RUNTIMES_USE_LIBC system CACHE STRING "" FORCE)
  endif()
endif()
