# Installs the component `programs`: both programs, with every library that they need but the C
# library, so that the folder can be moved. The component `client` is in client/cpp.

set(libraries lib/tollkeeper)
set(rpath "$ORIGIN/../${libraries}")
# Otherwise CMake reserves room with empty entries, each of which means the working directory.
set_target_properties(tollkeeperd tollkeeper PROPERTIES
  INSTALL_RPATH ${rpath} BUILD_WITH_INSTALL_RPATH ON)

install(CODE "if(POLICY CMP0207)\n cmake_policy(SET CMP0207 NEW)\n endif()" COMPONENT programs)
install(TARGETS tollkeeperd tollkeeper RUNTIME_DEPENDENCY_SET needed
        RUNTIME DESTINATION bin COMPONENT programs)
install(RUNTIME_DEPENDENCY_SET needed
        PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|pthread|resolv|rt|util)[.]so"
        LIBRARY DESTINATION ${libraries} COMPONENT programs)
# The compiler adds the toolchain's own folder to the search path, which only the build needs.
foreach(program tollkeeperd tollkeeper)
  install(CODE "file(RPATH_SET FILE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/bin/${program}\"
                     NEW_RPATH [[${rpath}]])"
          COMPONENT programs)
endforeach()

install(FILES LICENSE environment.yml DESTINATION share/tollkeeper COMPONENT programs)
install(DIRECTORY deploy docs DESTINATION share/tollkeeper COMPONENT programs)
