hotconf_layer(USES agent/engine/settings)
target_include_directories(${layer} PUBLIC ${PROJECT_SOURCE_DIR}/include)
