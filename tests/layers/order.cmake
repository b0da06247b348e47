cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/LayerOrder.cmake)
hotconf_check_order(${folder} ${used})
