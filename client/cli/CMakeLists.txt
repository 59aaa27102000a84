find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)

tollkeeper_library(tollkeeper_commands
  SOURCES admin_commands.cc backend_commands.cc check_flags.cc child.cc command.cc completion.cc
          contract_commands.cc contract_file.cc deps_commands.cc gate_commands.cc gate_flags.cc
          history_commands.cc interrupt.cc invocation.cc json.cc lineage_commands.cc lockfile.cc
          output.cc pin_commands.cc progress.cc project.cc report.cc session_commands.cc
          signal_commands.cc steps.cc token_commands.cc
  PUBLIC tollkeeper_client
  PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto tomlplusplus::tomlplusplus
          utf8_range::utf8_validity)

add_executable(tollkeeper main.cc parser.cc)
target_link_libraries(tollkeeper PRIVATE
  tollkeeper_commands tollkeeper_common absl::log_globals absl::log_initialize CLI11::CLI11)
# Optimising CLI11 would triple its compile time, to parse one command line.
set_source_files_properties(parser.cc PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS TOLLKEEPER_VERSION="${PROJECT_VERSION}")
