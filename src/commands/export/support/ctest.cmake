
# CTest reads this before a folder's tests. Each test then runs so that it can start the target's programs.
if(COMMAND _add_test)
  return()
endif()
# CTest names its first folder only by being in it.
execute_process(COMMAND /bin/sh -c "pwd -P" OUTPUT_VARIABLE crosskiln_first_folder OUTPUT_STRIP_TRAILING_WHITESPACE)

function(add_test name command)
  # CTest looks for a test's program in these places.
  set(program "")
  set(here "${CMAKE_CURRENT_LIST_DIR}")
  if(here STREQUAL "")
    set(here "${crosskiln_first_folder}")
  endif()
  foreach(folder "${here}" "${here}/${CTEST_CONFIGURATION_TYPE}")
    get_filename_component(path "${command}" ABSOLUTE BASE_DIR "${folder}")
    foreach(file "${path}" "${path}.exe")
      if(program STREQUAL "" AND EXISTS "${file}" AND NOT IS_DIRECTORY "${file}")
        set(program "${file}")
      endif()
    endforeach()
  endforeach()
  if(program STREQUAL "")
    find_program(on_path "${command}" NO_DEFAULT_PATH PATHS ENV PATH)
    if(on_path)
      set(program "${on_path}")
    endif()
    unset(on_path CACHE)
  endif()

  # A missing program stays CTest's to report, or a test that should fail would pass.
  set(line [["${crosskiln_runner}" --host "${program}" --]])
  if(program STREQUAL "" OR program STREQUAL crosskiln_runner)
    set(line [["${command}"]])
  endif()
  # One by one, since a list would lose empty arguments and split others.
  set(place 2)
  while(place LESS ARGC)
    string(APPEND line " \"\${ARGV${place}}\"")
    math(EXPR place "${place} + 1")
  endwhile()
  cmake_language(EVAL CODE "_add_test(\"\${name}\" ${line})")
endfunction()
