find_package(FastFloat CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(re2 CONFIG REQUIRED)
find_package(simdutf CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_library(DUCKDB_LIBRARY duckdb REQUIRED)

tollkeeper_library(tollkeeper_audit
  SOURCES
    auditor.cc caller_sql.cc compile.cc control.cc dialect.cc engine.cc evaluate.cc expression.cc
    key_hashes.cc literals.cc scan.cc schema.cc scope.cc sql_table.cc table.cc validate.cc
    values.cc verdict.cc
    csv/block.cc csv/layout.cc csv/profile.cc csv/reader.cc csv/reading.cc csv/record.cc
    csv/scanner.cc csv/separators.cc csv/table.cc
    duckdb/database.cc duckdb/export.cc duckdb/instances.cc duckdb/syntax_tree.cc
    files/compression.cc files/encoding.cc files/file.cc files/json_lines.cc files/parquet.cc
    files/path_list.cc
  PUBLIC tollkeeper_base tollkeeper_settings
  PRIVATE ${DUCKDB_LIBRARY} FastFloat::fast_float hwy::hwy nlohmann_json::nlohmann_json re2::re2
          simdutf::simdutf ZLIB::ZLIB zstd::libzstd_shared)
# It includes itself, once for each instruction set.
set_source_files_properties(csv/separators.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Every kind of engine. Nothing calls a kind by name, so the linker must be told to keep it.
add_library(tollkeeper_engine_kinds INTERFACE)
function(tollkeeper_engine_kind target)
  target_link_libraries(tollkeeper_engine_kinds INTERFACE $<LINK_LIBRARY:WHOLE_ARCHIVE,${target}>)
endfunction()

tollkeeper_subdirectories()
