# Builds a package's msg/ and srv/ over ROS 2's pip wheels. USES names the package that they refer to.
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(${USES} REQUIRED)

file(GLOB definitions RELATIVE "${PROJECT_SOURCE_DIR}" msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${definitions} DEPENDENCIES ${USES})
ament_package()

# The wheels name include folders of the machine that built them, which CMake refuses.
get_directory_property(imported IMPORTED_TARGETS)
foreach(target ${imported})
  get_property(folders TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
  foreach(folder ${folders})
    if(IS_ABSOLUTE "${folder}" AND NOT EXISTS "${folder}")
      list(REMOVE_ITEM folders "${folder}")
    endif()
  endforeach()
  set_property(TARGET ${target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES ${folders})
endforeach()
