hotconf_layer(library USES settings)
target_include_directories(hotconf_library PUBLIC ${PROJECT_SOURCE_DIR}/include)
