tollkeeper_library(tollkeeper_backends
  SOURCES backend.cc registry.cc tables.cc
  PUBLIC tollkeeper_base tollkeeper_settings)

# Every built-in kind. Nothing calls a kind by name, so the linker must be told to keep it.
add_library(tollkeeper_backend_kinds INTERFACE)
function(tollkeeper_backend_kind target)
  target_link_libraries(tollkeeper_backend_kinds INTERFACE $<LINK_LIBRARY:WHOLE_ARCHIVE,${target}>)
endfunction()

tollkeeper_subdirectories()
