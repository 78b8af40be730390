# kwitness_embed(FOLDER SOURCE)
#
# Lets SOURCE include each file NAME in FOLDER as a string literal: "<FOLDER's name>/NAME.inc".
function(kwitness_embed folder source)
  cmake_path(GET folder FILENAME name)
  file(GLOB files LIST_DIRECTORIES false CONFIGURE_DEPENDS ${folder}/*)
  foreach(file ${files})
    cmake_path(GET file FILENAME stem)
    file(READ ${file} text)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${name}/${stem}.inc
         CONTENT "R\"embedded(@text@)embedded\"" @ONLY)
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set_source_files_properties(${source} PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/embedded)
endfunction()
