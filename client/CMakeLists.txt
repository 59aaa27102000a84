tollkeeper_subdirectories()
